"""Getting a session's work out."""

from typing import IO, Annotated, Literal

from attrs import asdict, field, frozen
from klein import Klein

from mjolnir.api.control import validators
from mjolnir.concurrency import InThread
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.projects import identifier_for
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.web.contract import Header, Media
from mjolnir.web.handlers import typed
from mjolnir.web.replies import BYTES, Download

DIFF = "text/x-diff"

_JSON_DIFF_BYTES = 32 * 2**20
_DISPOSITION = Header("Content-Disposition", "A bundle's file name.")
_UNCOMMITTED = Header("x-mj-uncommitted-files", "With `count_uncommitted`, what a bundle left out.")

Patch = Annotated[Download, Media(DIFF)]
Bundle = Annotated[Download, Media(BYTES), _DISPOSITION, _UNCOMMITTED]


@frozen
class DiffQuery:
    base: str | None = None
    json: bool = False
    own_work: bool = False


@frozen
class Diff:
    diff: str
    base: str
    head: str | None
    head_descends_from_base: bool


@frozen
class ExportRequest:
    """`branch` is the name to push to, and goes with the kind `branch` only.

    `own_work` is as for a diff. `count_uncommitted` has the reply to a push or a bundle say how
    many changed files it left behind. `ignore_background_work` lets Kimi's commits be bundled
    although it has not said that it is still.
    """

    kind: Literal["patch", "branch", "bundle"]
    branch: str | None = None
    own_work: bool = False
    count_uncommitted: bool = False
    ignore_background_work: bool = False

    def __attrs_post_init__(self) -> None:
        if (self.kind == "branch") != (self.branch is not None):
            raise Invalid("`branch` goes with the kind `branch`, and only with that")


@frozen
class Pushed:
    branch: str
    remote: str
    uncommitted_files: int | None = None


@frozen
class ApplyRequest:
    """`repository` is one of the bundle's, by default its primary one."""

    directory: str = field(validator=validators.absolute_path)
    mode: Literal["changes", "commits"] = "changes"
    repository: str | None = None


@frozen
class Applied:
    head: str | None
    commits: int
    files: tuple[str, ...]
    notices: tuple[str, ...]


@frozen
class WorkResource:
    app = Klein()

    _registry: Registry
    _work: WorkAccess
    _in_thread: InThread

    @app.route("/sessions/<session_id>/diff", methods=["GET"])
    @typed()
    async def diff(self, session_id: str, query: DiffQuery) -> Patch | Diff:
        """Get all that the session has changed, committed or not, as a patch.

        `base` is any Git revision to compare against. With `json` the reply names the commits too.
        With `own_work`, and no base named here or at the start, the patch leaves out what the
        session has since taken in from its base branch.
        """
        session = await self._registry.find(session_id)
        patch, commits = await self._work.diff(session, query.base, query.own_work)
        if not query.json:
            return Download(patch, DIFF)
        text = await self._in_thread(_as_text, patch)
        return Diff(text, commits["base"], commits["head"], commits["head_descends_from_base"])

    @app.route("/sessions/<session_id>/export", methods=["POST"])
    @typed()
    async def export(self, session_id: str, body: ExportRequest) -> Patch | Pushed | Bundle:
        """Take the work out as a patch, a pushed branch or a Git bundle."""
        session = await self._registry.find(session_id)
        if body.branch is not None:
            pushed = await self._work.push(session, body.branch)
            uncommitted = pushed["uncommitted"] if body.count_uncommitted else None
            return Pushed(pushed["branch"], pushed["remote"], uncommitted)
        if body.kind == "patch":
            return Download((await self._work.diff(session, None, body.own_work))[0], DIFF)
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
        done = await self._work.apply(await self._registry.find(session_id), asdict(body))
        return Applied(done["head"], done["commits"], tuple(done["files"]), tuple(done["notices"]))


def _as_text(patch: IO[bytes]) -> str:
    with patch:
        data = patch.read(_JSON_DIFF_BYTES + 1)
    if len(data) > _JSON_DIFF_BYTES:
        raise Conflict(f"the diff is over {_JSON_DIFF_BYTES} bytes; ask for it without `json`")
    return data.decode(errors="replace")
