"""The tools that look at sessions and take their work out."""

import json
import os
from typing import Annotated, Literal

from mjolnir.cli.app import App
from mjolnir.cli.mcp.driving import SessionId
from mjolnir.cli.mcp.tool import Tool
from mjolnir.cli.output import Failure
from mjolnir.cli.saving import copy, whole_file
from mjolnir.client.api import LONG_SILENCE_SECONDS, given
from mjolnir.protocol import Json

# All of a result goes into a model's context.
PAGE_CHARACTERS = 40_000

_ITEM_CHARACTERS = 4000
_OF_ANY = ("id", "title", "profile_id", "target_id", "lifecycle", "error")
_LEFT_OUT = ("strip", "pid", "workspace_id")


def fleet_rows(app: App) -> list[Json]:
    """The fleet, and then the sessions that are put away, which can be resumed."""
    live = {
        row["id"]: {
            name: value for name, value in row.items() if name not in _LEFT_OUT and value != ""
        }
        for row in app.fleet()
    }
    away = [each for each in app.sessions() if each["id"] not in live]
    return [
        *live.values(),
        *(given(managed=True, **{name: each.get(name) for name in _OF_ANY}) for each in away),
    ]


class Reading:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[Tool]:
        return [
            Tool(self.read_fleet, read_only=True),
            Tool(self.read_transcript, read_only=True),
            Tool(self.read_diff, read_only=True),
            Tool(self.export_session, read_only=False),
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
        page = self._app.client.get(path)
        items: list[Json] = []
        room, next_seq = PAGE_CHARACTERS, page["next_after_seq"]
        for item in page["items"]:
            # Items that share a number must share a page.
            if room <= 0 and item["seq"] > items[-1]["seq"]:
                next_seq = items[-1]["seq"]
                break
            text = item["text"][:_ITEM_CHARACTERS] + "…" * (len(item["text"]) > _ITEM_CHARACTERS)
            items.append({"seq": item["seq"], "role": item["role"], "text": text})
            room -= len(text)
        return {"items": items, "next_after_seq": next_seq, "latest_seq": page["latest_seq"]}

    def read_diff(
        self,
        session: SessionId,
        base: Annotated[str | None, "A Git revision. By default, the starting commit."] = None,
        offset: Annotated[int, "The `next_offset` of the page before."] = 0,
    ) -> Json:
        """Read all that a session has changed, as a patch. With `next_offset`, there is more."""
        if offset < 0:
            raise Failure("`offset` cannot be negative")
        path = self._app.session_route(session, "diff", base=base, own_work=True, json=True)
        patch, end = (
            self._app.client.get(path, LONG_SILENCE_SECONDS)["diff"],
            offset + PAGE_CHARACTERS,
        )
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
        client, request = self._app.client, given(kind=kind, branch=branch)
        route = self._app.session_route(session, "export")
        if path is None:
            return dict(json.loads(client.request("POST", route, request, LONG_SILENCE_SECONDS)))
        if os.path.lexists(path := os.path.abspath(os.path.expanduser(path))):
            raise Failure(f"{path} exists already")
        with (
            whole_file(path) as file,
            client.open("POST", route, request, LONG_SILENCE_SECONDS) as answer,
        ):
            return {"path": path, "bytes": copy(answer.chunks, file)}
