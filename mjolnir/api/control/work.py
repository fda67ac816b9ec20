"""Routes that get a session's work out, and run a check on it."""

from typing import IO, Annotated

from attrs import asdict, frozen
from klein import Klein

from mjolnir.concurrency import InThread
from mjolnir.model.errors import Conflict
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.projects import identifier_for
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.sessions.work.checks import Checks
from mjolnir.sessions.work.turn_history import TurnHistory
from mjolnir.shapes.annotations import Header, Media
from mjolnir.shapes.work import (
    Applied,
    ApplyRequest,
    Checked,
    CheckRequest,
    ConflictedFile,
    Diff,
    DiffQuery,
    ExportRequest,
    Pushed,
)
from mjolnir.web.handlers import typed
from mjolnir.web.replies import BYTES, Download

DIFF = "text/x-diff"

_JSON_DIFF_BYTES = 32 * 2**20
_DISPOSITION = Header("Content-Disposition", "A bundle's file name.")
_UNCOMMITTED = Header("x-mj-uncommitted-files", "With `count_uncommitted`, what a bundle left out.")

Patch = Annotated[Download, Media(DIFF)]
Bundle = Annotated[Download, Media(BYTES), _DISPOSITION, _UNCOMMITTED]


@frozen
class WorkResource:
    app = Klein()

    _registry: Registry
    _work: WorkAccess
    _history: TurnHistory
    _in_thread: InThread

    @app.route("/sessions/<session_id>/diff", methods=["GET"])
    @typed()
    async def diff(self, session_id: str, query: DiffQuery) -> Patch | Diff:
        """Get all that the session has changed, committed or not, as a patch.

        `base` is any Git revision to compare against. With `json` the reply names the commits too.
        With `own_work`, and no base named here or at the start, the patch leaves out what the
        session has since taken in from its base branch. With `or_checkpoint`, a session that has no
        live checkout is read from its checkpoint. `turn_id` gives the changes of that turn alone.
        """
        session = await self._registry.find(session_id)
        if query.turn_id is not None:
            snapshots = await self._history.around(session, query.turn_id)
            patch, commits = await self._work.turn_diff(session, *snapshots)
        else:
            patch, commits = await self._work.diff(
                session, query.base, query.own_work, or_saved=query.or_checkpoint
            )
        if not query.json:
            return Download(patch, DIFF)
        text = await self._in_thread(_as_text, patch)
        return Diff(text, commits["base"], commits["head"], commits["head_descends_from_base"])

    @app.route("/sessions/<session_id>/export", methods=["POST"])
    @typed()
    async def export(self, session_id: str, body: ExportRequest) -> Patch | Pushed | Bundle:
        """Take the work out as a patch, a pushed branch or a Git bundle."""
        session = await self._registry.find(session_id)
        exported = await self._export(session, body)
        await session.mark_seen()
        return exported

    async def _export(self, session: Session, body: ExportRequest) -> Download | Pushed:
        if body.branch is not None:
            pushed = await self._work.push(session, body.branch)
            uncommitted = pushed["uncommitted"] if body.count_uncommitted else None
            return Pushed(pushed["branch"], pushed["remote"], uncommitted)
        if body.kind == "patch":
            patch, _ = await self._work.diff(
                session, None, body.own_work, or_saved=body.or_checkpoint
            )
            return Download(patch, DIFF)
        bundle, made = await self._work.bundle(session, body.ignore_background_work)
        name = f"{session.id}-{identifier_for(made['repository'])}.bundle"
        headers = {_DISPOSITION.name: f'attachment; filename="{name}"'}
        if body.count_uncommitted and made["uncommitted"] is not None:
            headers[_UNCOMMITTED.name] = str(made["uncommitted"])
        return Download(bundle, BYTES, headers)

    @app.route("/sessions/<session_id>/apply", methods=["POST"])
    @typed()
    async def apply(self, session_id: str, body: ApplyRequest) -> Applied:
        """Bring the work into a checkout on the daemon's machine. A failure changes nothing."""
        session = await self._registry.find(session_id)
        done = await self._work.apply(session, asdict(body))
        conflicts = tuple(ConflictedFile(**each) for each in done.get("conflicts", ()))
        if not (conflicts and body.on_conflict == "report"):
            await session.mark_seen()
        files, notices = tuple(done["files"]), tuple(done["notices"])
        return Applied(done["head"], done["commits"], files, notices, conflicts)


def _as_text(patch: IO[bytes]) -> str:
    with patch:
        data = patch.read(_JSON_DIFF_BYTES + 1)
    if len(data) > _JSON_DIFF_BYTES:
        raise Conflict(f"the diff is over {_JSON_DIFF_BYTES} bytes; ask for it without `json`")
    return data.decode(errors="replace")


@frozen
class ChecksResource:
    app = Klein()

    _registry: Registry
    _checks: Checks

    @app.route("/sessions/<session_id>/check", methods=["POST"])
    @typed()
    async def check(self, session_id: str, body: CheckRequest) -> Checked:
        """Run a shell command in the checkout, between turns. Hanging up stops it."""
        session = await self._registry.find(session_id)
        done = await self._checks.run(session, body.command, body.timeout_secs)
        return Checked(done["outcome"], done["exit_status"], done["output"], done["elapsed_ms"])
