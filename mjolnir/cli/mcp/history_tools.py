"""The tools that list a session's turns, and go back to before one."""

from typing import Annotated

from mjolnir.cli.app import App
from mjolnir.cli.mcp.session_tools import SessionId
from mjolnir.cli.mcp.tool import McpTool
from mjolnir.client.api import LONG_SILENCE_SECONDS, UNBOUNDED_SILENCE_SECONDS, new_command_id
from mjolnir.client.json_object import as_dict, given, read
from mjolnir.client.shapes import Bisected, Created, Rewound, TurnLog
from mjolnir.protocol import Json

Before = Annotated[int | None, "A `turn_id` from `list_turns`."]


class HistoryTools:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[McpTool]:
        return [
            McpTool(self.list_turns, read_only=True),
            McpTool(self.rewind_session, read_only=False),
            McpTool(self.fork_session, read_only=False),
            McpTool(self.bisect_session, read_only=False),
        ]

    def list_turns(
        self,
        session: SessionId,
        after_seq: Annotated[int, "The `next_after_seq` of the page before."] = 0,
    ) -> Json:
        """List a session's turns, with the prompt, outcome, changed files and cost of each."""
        path = self._app.session_route(session, "turns", after_seq=after_seq, limit=20)
        return as_dict(self._app.client.get(path, TurnLog, LONG_SILENCE_SECONDS))

    def rewind_session(
        self,
        session: SessionId,
        before_turn_id: Before = None,
        undo: Annotated[bool, "Go to where the last rewind began."] = False,
    ) -> Json:
        """Put an idle session's files and conversation back to just before a turn."""
        request = given(before_turn_id=before_turn_id, undo=undo)
        return as_dict(read(self._post(session, "rewind", request), Rewound))

    def fork_session(self, session: SessionId, before_turn_id: Before = None) -> Json:
        """Copy a session's files and conversation into a new session, now or as before a turn."""
        request = given(before_turn_id=before_turn_id, command_id=new_command_id())
        return {"session": read(self._post(session, "fork", request), Created).session_id}

    def bisect_session(
        self, session: SessionId, check: Annotated[str, "A shell command that exits with 0."]
    ) -> Json:
        """Find the turn that broke a check, which runs in scratch checkouts."""
        return as_dict(read(self._post(session, "bisect", {"command": check}), Bisected))

    def _post(self, session: str, name: str, request: Json) -> bytes:
        path = self._app.session_route(session, name)
        return self._app.client.request("POST", path, request, UNBOUNDED_SILENCE_SECONDS)
