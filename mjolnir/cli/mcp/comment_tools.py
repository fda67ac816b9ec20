"""The tools that draft comments on a session's changes, and send them."""

from typing import Annotated

from mjolnir.cli.app import App
from mjolnir.cli.mcp.session_tools import SessionId
from mjolnir.cli.mcp.tool import McpTool
from mjolnir.client.api import LONG_SILENCE_SECONDS, new_command_id
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.shapes import Accepted, CommentList
from mjolnir.protocol import Json


class CommentTools:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[McpTool]:
        return [
            McpTool(self.draft_comment, read_only=False),
            McpTool(self.list_comments, read_only=True),
            McpTool(self.send_review, read_only=False),
        ]

    def draft_comment(
        self,
        session: SessionId,
        text: Annotated[str, "The comment."],
        path: Annotated[str, "The file, as the diff names it."],
        first: Annotated[int, "Its first line, as the file now is."],
        last: Annotated[int | None, "Its last line, if there are several."] = None,
        quote: Annotated[str, "The code on those lines."] = "",
    ) -> Json:
        """Draft a comment on a session's changes. The person sees it in the viewer."""
        lines = {"path": path, "first": first, "last": last or first, "quote": quote}
        target = f"{self._app.session_route(session, 'comments')}/{new_command_id()}"
        self._app.client.request("PUT", target, {"text": text, "lines": lines})
        return {"drafted": True}

    def list_comments(self, session: SessionId) -> Json:
        """List the comments on a session's changes that have not been sent."""
        target = self._app.session_route(session, "comments")
        return as_dict(self._app.client.get(target, CommentList))

    def send_review(self, session: SessionId) -> Json:
        """Send a session's agent every drafted comment, as one prompt."""
        target = f"{self._app.session_route(session, 'comments')}/send"
        sent = self._app.client.request("POST", target, {}, LONG_SILENCE_SECONDS)
        return as_dict(read(sent, Accepted))
