"""The tools that sync a session with its base branch, and land its work there."""

import time
from typing import Annotated

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure
from mjolnir.cli.mcp.session_tools import SessionId
from mjolnir.cli.mcp.tool import McpTool, Unsuccessful
from mjolnir.client.api import LONG_SILENCE_SECONDS, new_command_id, route
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.shapes import Landings, LandRequest, Synced, SyncRequest
from mjolnir.protocol import Json

Branch = Annotated[str | None, "By default, the branch that the session began on."]

# The daemon may hold the last request for 20 more, and many clients give up after a minute.
_WAIT_SECONDS = 30


class LandingTools:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[McpTool]:
        return [
            McpTool(self.sync_session, read_only=False),
            McpTool(self.land_session, read_only=False),
            McpTool(self.wait_for_landing, read_only=True),
        ]

    def sync_session(self, session: SessionId, branch: Branch = None) -> Json:
        """Merge the base branch into a session. Its agent settles any conflicts in `turn_id`."""
        path, request = self._app.session_route(session, "sync"), SyncRequest(branch=branch)
        done = self._app.client.request("POST", path, request, LONG_SILENCE_SECONDS)
        return as_dict(read(done, Synced))

    def land_session(
        self,
        session: SessionId,
        check: Annotated[str | None, "A shell command. By default, the project's."] = None,
        branch: Branch = None,
        squash: Annotated[bool, "Make one commit of the work."] = False,
        push: Annotated[bool, "Push the branch afterwards, never by force."] = False,
    ) -> Json:
        """Put a session's work on its base branch, once the check passes there. A failure goes
        back to its agent. This answers as wait_for_landing does.
        """
        request = LandRequest(
            session_ids=(self._app.session_id(session),),
            check=check,
            branch=branch,
            squash=squash,
            push=push,
            command_id=new_command_id(),
        )
        self._app.reconnecting.create(route("landings"), request)
        return self.wait_for_landing(session)

    def wait_for_landing(self, session: SessionId) -> Json:
        """Wait a while for a session's landing to end. Only the state `landed` means done. Without
        `ended_at_ms` it goes on, so wait again.
        """
        session_id, deadline = self._app.session_id(session), time.monotonic() + _WAIT_SECONDS
        found = self._app.client.get(route("landings", session_id=session_id), Landings)
        if not found.landings:
            raise Failure("this session has not been queued to land")
        while not found.landings[-1].ended_at_ms and time.monotonic() < deadline:
            path = route("landings", session_id=session_id, after_revision=found.revision)
            found = self._app.reconnecting.get(path, Landings)
        last = found.landings[-1]
        # One that has landed has a reason only if it was not pushed.
        if last.ended_at_ms and (last.state != "landed" or last.reason):
            raise Unsuccessful(as_dict(last))
        return as_dict(last)
