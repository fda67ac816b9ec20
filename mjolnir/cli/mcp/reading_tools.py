"""The tools that look at sessions and take their work out."""

import os
from typing import Annotated, Literal

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure
from mjolnir.cli.files.saving import copy, whole_file
from mjolnir.cli.mcp.session_tools import SessionId
from mjolnir.cli.mcp.tool import McpTool
from mjolnir.client.api import LONG_SILENCE_SECONDS
from mjolnir.client.json_object import as_dict, given, read
from mjolnir.client.shapes import Diff, ExportRequest, Pushed, Transcript
from mjolnir.protocol import Json

# All of a result goes into a model's context.
PAGE_CHARACTERS = 40_000

_ITEM_CHARACTERS = 4000
_LEFT_OUT = ("strip", "pid", "workspace_id")


def fleet_rows(app: App) -> list[Json]:
    """The fleet, and then the sessions that are put away, which can be resumed."""
    rows = {
        row.id: {k: v for k, v in as_dict(row).items() if k not in _LEFT_OUT and v != ""}
        for row in app.fleet()
    }
    for each in app.sessions():
        rows.setdefault(
            each.id,
            given(
                managed=True,
                id=each.id,
                title=each.title,
                profile_id=each.profile_id,
                target_id=each.target_id,
                lifecycle=each.lifecycle,
                error=each.error,
            ),
        )
    return list(rows.values())


class ReadingTools:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[McpTool]:
        return [
            McpTool(self.read_fleet, read_only=True),
            McpTool(self.read_transcript, read_only=True),
            McpTool(self.read_diff, read_only=True),
            McpTool(self.export_session, read_only=False),
        ]

    def read_fleet(self) -> Json:
        """List every session, with its state and cost. Only `managed` ones take other tools."""
        return {"sessions": fleet_rows(self._app)}

    def read_transcript(
        self,
        session: SessionId,
        after_seq: Annotated[int, "The `next_after_seq` of the page before."] = 0,
    ) -> Json:
        """Read a page of a session's conversation and tool calls. Long items are cut short."""
        path = self._app.session_route(session, "transcript", after_seq=after_seq)
        page = self._app.client.get(path, Transcript)
        items: list[Json] = []
        room, last_seq, next_seq = PAGE_CHARACTERS, 0, page.next_after_seq
        for item in page.items:
            # Items that share a number must share a page.
            if room <= 0 and item.seq > last_seq:
                next_seq = last_seq
                break
            text = item.text[:_ITEM_CHARACTERS] + "…" * (len(item.text) > _ITEM_CHARACTERS)
            items.append(
                given(seq=item.seq, role=item.role, text=text, attachments=item.attachments)
            )
            items[-1] |= {"abandoned": True} if item.abandoned else {}
            room, last_seq = room - len(text), item.seq
        return {"items": items, "next_after_seq": next_seq, "latest_seq": page.latest_seq}

    def read_diff(
        self,
        session: SessionId,
        base: Annotated[str | None, "A Git revision. By default, the starting commit."] = None,
        offset: Annotated[int, "The `next_offset` of the page before."] = 0,
        turn_id: Annotated[int | None, "Only what this turn changed."] = None,
    ) -> Json:
        """Read all that a session has changed, as a patch. With `next_offset`, there is more."""
        if offset < 0:
            raise Failure("`offset` cannot be negative")
        path = self._app.session_route(
            session,
            "diff",
            base=base,
            turn_id=turn_id,
            own_work=True,
            or_checkpoint=True,
            json=True,
        )
        patch = self._app.client.get(path, Diff, LONG_SILENCE_SECONDS).diff
        end = offset + PAGE_CHARACTERS
        return given(diff=patch[offset:end], next_offset=end if end < len(patch) else None)

    def export_session(
        self,
        session: SessionId,
        kind: Annotated[Literal["patch", "bundle", "branch"], "The form to take."] = "patch",
        path: Annotated[str | None, "For a patch or a bundle: a new file to write."] = None,
        branch: Annotated[str | None, "For a branch: the name to push to."] = None,
    ) -> Json:
        """Take the work out: as a patch for `git apply`, a Git bundle, or a pushed branch."""
        if (kind == "branch") == (path is not None):
            raise Failure("a patch or a bundle needs `path`, and a branch takes none")
        client, request = self._app.client, ExportRequest(kind=kind, branch=branch)
        route = self._app.session_route(session, "export")
        if path is None:
            return as_dict(
                read(client.request("POST", route, request, LONG_SILENCE_SECONDS), Pushed)
            )
        if os.path.lexists(path := os.path.abspath(os.path.expanduser(path))):
            raise Failure(f"{path} exists already")
        with (
            whole_file(path) as file,
            client.open("POST", route, request, LONG_SILENCE_SECONDS) as answer,
        ):
            return {"path": path, "bytes": copy(answer.chunks, file)}
