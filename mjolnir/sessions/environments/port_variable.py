"""Giving each session its own `PORT`, so that two of one project can each run its server."""

from collections.abc import Mapping

from mjolnir.store.database import Database
from mjolnir.store.ports import claim_port, port_of


async def with_port(
    database: Database, session_id: str, variables: Mapping[str, str]
) -> dict[str, str]:
    """A `PORT` that the person has configured is kept."""
    port = await database.read(port_of, session_id) or await database.write(claim_port, session_id)
    return {"PORT": str(port), **variables}
