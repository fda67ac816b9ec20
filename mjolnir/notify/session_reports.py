"""This daemon's sessions, in the form that a hub and a notifier read."""

from collections.abc import Mapping
from typing import Any

from attrs import asdict, frozen

from mjolnir.monitor.session_table import SessionTable
from mjolnir.shapes.fleet import FleetMember


@frozen
class SessionReports:
    """`rows` must follow the session table, and subscribe to it before these are read."""

    session_table: SessionTable
    _rows: Mapping[str, FleetMember]

    def of(self, session_id: str) -> dict[str, Any] | None:
        """The monitor API's session, without its terminal, and `quiet` if it concerns no person."""
        if (session := self.session_table.sessions.get(session_id)) is None:
            return None
        fields = asdict(session, recurse=False, filter=lambda _, value: value is not None)
        fields.pop("launcher", None)
        if session.managed and (row := self._rows.get(session_id)):
            is_done = row.state == "ready" and row.parent_id is None and row.hold is None
            fields["quiet"] = not (row.needs_person or is_done)
            if row.parent_id is not None:
                fields["parent_session_id"] = row.parent_id
        return fields
