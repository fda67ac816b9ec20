"""Workspaces, and choosing one for a session."""

from uuid import uuid4

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.workspace import Workspace, workspace_name
from mjolnir.store.database import Database
from mjolnir.store.workspaces import list_workspaces, open_workspace


class Workspaces:
    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database

    async def all(self) -> list[Workspace]:
        return await self._database.read(list_workspaces)

    async def named(self, typed: str) -> Workspace:
        name = workspace_name(typed)
        return await self._database.write(open_workspace, uuid4().hex, name, now_ms(self._clock))

    async def choose(self, wanted_id: str | None) -> str:
        """The id of the workspace that was asked for, or of the only one."""
        ids = [workspace.id for workspace in await self.all()]
        if wanted_id is not None:
            if wanted_id not in ids:
                raise Invalid(f"there is no workspace with the id {wanted_id!r}")
            return wanted_id
        if not ids:
            raise Conflict(
                "there is no workspace yet; create one with POST /api/v1/workspaces "
                "or `mj workspaces create NAME`"
            )
        if len(ids) > 1:
            raise Invalid(f"there are {len(ids)} workspaces, so `workspace_id` must name one")
        return ids[0]
