"""Getting a session's work out."""

from typing import IO

from attrs import frozen

from mjolnir.concurrency import InThread
from mjolnir.model.errors import Conflict
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work import Work
from mjolnir.web.replies import Download
from mjolnir.web.routes import route

DIFF = "text/x-diff"

_JSON_DIFF_BYTES = 32 * 2**20


@frozen
class DiffQuery:
    base: str | None = None
    json: bool = False


@frozen
class Diff:
    diff: str
    base: str
    head: str | None
    head_descends_from_base: bool


@frozen
class WorkResource:
    _registry: Registry
    _work: Work
    _in_thread: InThread

    @route("GET", "/sessions/<session_id>/diff")
    async def diff(self, session_id: str, query: DiffQuery) -> Download | Diff:
        """Get all that the session has changed, committed or not, as a patch."""
        patch, commits = await self._work.diff(await self._registry.find(session_id), query.base)
        if not query.json:
            return Download(patch, DIFF)
        text = await self._in_thread(_as_text, patch)
        return Diff(text, commits["base"], commits["head"], commits["head_descends_from_base"])


def _as_text(patch: IO[bytes]) -> str:
    with patch:
        data = patch.read(_JSON_DIFF_BYTES + 1)
    if len(data) > _JSON_DIFF_BYTES:
        raise Conflict(f"the diff is over {_JSON_DIFF_BYTES} bytes; ask for it without `json`")
    return data.decode(errors="replace")
