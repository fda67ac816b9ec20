"""A session's changes, files and checks."""

from typing import Any, Literal

from attrs import Attribute, field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.shapes import validators
from mjolnir.shapes.annotations import OMITTED, keywords


@frozen
class DiffQuery:
    base: str | None = None
    json: bool = False
    own_work: bool = False
    or_checkpoint: bool = False
    turn_id: int | None = field(default=None, validator=validators.not_negative)

    def __attrs_post_init__(self) -> None:
        if self.base is not None and self.turn_id is not None:
            raise Invalid("a turn is compared with its own start, so `turn_id` takes no `base`")


@frozen
class Diff:
    diff: str
    base: str
    head: str | None
    head_descends_from_base: bool


@frozen
class ExportRequest:
    """`branch` is the name to push to, and goes with the kind `branch` only.

    `own_work` and `or_checkpoint` are as for a diff. `count_uncommitted` has the reply to a push or
    a bundle say how many changed files it left behind. `ignore_background_work` lets Kimi's commits
    be bundled although it has not said that it is still.
    """

    kind: Literal["patch", "branch", "bundle"]
    branch: str | None = None
    own_work: bool = False
    or_checkpoint: bool = False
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
class ResolvedFile:
    """A reported conflict that the agent has since merged, with its `path` and `yours`."""

    path: str
    yours: str


@frozen
class ApplyRequest:
    """`repository` is one of the bundle's, by default its primary one.

    On a conflict in the files, `mark` applies the work with conflict markers, and `report` changes
    nothing and lists the conflicts. A file in `resolved` is replaced with the session's, unless it
    has changed since the report.
    """

    directory: str = field(validator=validators.absolute_path)
    mode: Literal["changes", "commits"] = "changes"
    repository: str | None = None
    on_conflict: Literal["refuse", "mark", "report"] = "refuse"
    resolved: tuple[ResolvedFile, ...] = ()


@frozen
class ConflictedFile:
    """`session_path` is as the agent names it, and `yours` is the Git id of the checkout's version.

    One without `yours` is binary or was deleted or renamed, so it cannot be marked and is kept as
    it was. A report gives `marked`, the text with its markers, in Base64.
    """

    path: str
    session_path: str
    yours: str | None = None
    marked: str | None = None


@frozen
class Applied:
    head: str | None
    commits: int
    files: tuple[str, ...]
    notices: tuple[str, ...]
    conflicts: tuple[ConflictedFile, ...] = field(default=(), metadata=OMITTED)


@frozen
class FileEntry:
    name: str
    kind: Literal["file", "directory", "symlink", "other"]
    size: int
    modified: str | None
    target: str | None = None
    leads_to_directory: bool | None = None


@frozen
class Listing:
    """A directory's entries in name order, or a file by itself."""

    path: str
    entries: tuple[FileEntry, ...]


@frozen
class FetchQuery:
    path: str = field(validator=validators.path)
    list: bool = False
    search: str | None = field(default=None, validator=validators.search_text)
    or_checkpoint: bool = False


@frozen
class UploadQuery:
    path: str = field(validator=validators.path)
    overwrite: bool = False


@frozen
class Uploaded:
    path: str
    bytes: int


_COMMAND_BYTES = 2**16


@keywords(minLength=1, maxLength=_COMMAND_BYTES)
def shell_command(body: object, field: "Attribute[Any]", text: str | None) -> None:
    if text is None:
        return
    if not text.strip() or "\0" in text or len(text.encode()) > _COMMAND_BYTES:
        raise Invalid(f"`{field.name}` cannot be blank, hold a NUL, or pass {_COMMAND_BYTES} bytes")


@frozen
class CheckRequest:
    """Without `command`, the project's own `check` is run."""

    command: str | None = field(default=None, validator=shell_command)
    timeout_secs: int = field(default=600, validator=validators.wait_seconds)


@frozen
class Checked:
    """`output` is the end of what the command printed. A signal's status is 128 plus its number."""

    outcome: Literal["passed", "failed", "timeout"]
    exit_status: int
    output: str
    elapsed_ms: int
