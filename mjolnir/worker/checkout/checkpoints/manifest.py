"""What a checkpoint's archive says, and the check that it says nothing else."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypedDict, cast

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.history import FilesSnapshot
from mjolnir.system.paths import is_relative, is_work_path
from mjolnir.worker.checkout.checkpoints.git_index import IndexChanges, IndexEntry
from mjolnir.worker.checkout.checkpoints.git_state import is_carried
from mjolnir.worker.checkout.checkpoints.ignored_files import DIRECTORY_PERMISSIONS
from mjolnir.worker.checkout.checkpoints.json_stream import LongArray, LongObject
from mjolnir.worker.checkout.checkpoints.remotes import is_remote_name, is_safe
from mjolnir.worker.checkout.git import OBJECT_ID

FORMAT = "mjolnir-checkpoint"
VERSION = 2


class Payload(TypedDict):
    name: str  # Of a member of the archive.
    size: int
    sha256: str


class File(TypedDict):
    path: str
    mode: int
    modified_ns: int
    content: Payload | str  # A string is the target of a symbolic link.


class Stash(TypedDict):
    commit: str
    log: str  # Who, when and the message, as in a reflog.


class RepositoryState(TypedDict):
    id: str | None  # None for one that the agent made, and for a submodule.
    path: str  # Below the root.
    object_format: str
    head: str | None
    branch: str | None
    refs: dict[str, str]
    stashes: list[Stash]  # Oldest first.
    upstreams: dict[str, list[str]]  # Branch -> [remote, ref].
    shallow: list[str]
    basis: list[str]  # The project store holds all that these reach.
    objects: list[str]  # What is needed beyond the basis. `pack` holds all that they reach.
    pack: Payload | None
    index: IndexChanges
    files: list[File]  # The working files that differ from the index.
    absent: list[str]
    crlf: list[str]
    modes: dict[str, int]
    git_files: list[File]
    # Format 1 has none of these.
    remotes: list[list[str]]  # Git settings, as [key, value].
    made: list[str] | None  # The commits that the session made, if that is known.
    uncommitted: int | None  # How many paths `git status` lists, if that is known.
    ignored: bool  # Whether the repository around it ignores it.


class SavedHistory(TypedDict):
    snapshots: list[tuple[FilesSnapshot, int]]  # Oldest first, each with the bytes that it added.
    # For each of their repositories, all that the rest of the archive lacks.
    packs: dict[str, Payload]


class Manifest(TypedDict):
    format: str
    version: int
    repositories: list[RepositoryState]  # An outer one comes before those nested in it.
    files: list[File]  # In the root, outside every repository.
    native: list[File]
    session: Payload
    transcript: Payload  # One item to a line, as JSON.
    omitted: list[str]
    # Format 1 has none of these. The paths start at the root.
    ignored: list[File]
    directories: dict[str, int]  # The modes of those that are empty or unusual.
    history: SavedHistory | None


def damaged(reason: str) -> WireError:
    return WireError("failed", f"the checkpoint is damaged or unsafe: {reason}")


def parse_manifest(value: Any) -> Manifest:
    """The value may come from a `JsonStream`. Nothing is read past the first fault."""
    return cast(Manifest, _MANIFEST(value))


def payloads(manifest: Manifest) -> list[Payload]:
    files = manifest["files"] + manifest["native"] + manifest["ignored"]
    found = [manifest["session"], manifest["transcript"]]
    found += manifest["history"]["packs"].values() if manifest["history"] else ()
    for state in manifest["repositories"]:
        files += state["files"] + state["git_files"]
        found += [state["pack"]] if state["pack"] else []
    return found + [file["content"] for file in files if not isinstance(file["content"], str)]


_Parser = Callable[[Any], Any]
_LONG: dict[type, type] = {list: LongArray, dict: LongObject}


def _value(kind: type, what: str, test: Callable[[Any], object] = lambda _: True) -> _Parser:
    def parse(value: Any) -> Any:
        if type(value) not in (kind, _LONG.get(kind)) or not test(value):
            raise damaged(f"{value!a:.200} is not {what}")
        return value

    return parse


def _text(what: str, test: Callable[[str], object] = lambda _: True) -> _Parser:
    return _value(str, what, lambda text: not _UNWRITABLE.search(text) and test(text))


def _optional(parse: _Parser) -> _Parser:
    return lambda value: None if value is None else parse(value)


def _list(parse: _Parser) -> _Parser:
    return lambda value: [parse(item) for item in _value(list, "a list")(value)]


def _table(key: _Parser, item: _Parser) -> _Parser:
    return lambda value: {key(k): item(v) for k, v in _value(dict, "a table")(value).items()}


def _row(*columns: _Parser) -> _Parser:
    size = len(columns)
    row = _value(list, f"a row of {size}", lambda row: type(row) is list and len(row) == size)
    return lambda value: [parse(item) for parse, item in zip(columns, row(value))]


def _record(defaults: Callable[[], dict[str, Any]] = dict, /, **fields: _Parser) -> _Parser:
    record = _value(dict, f"a record of {', '.join(fields)}")
    field = _value(str, f"one of {', '.join(fields)}", fields.__contains__)

    def parse(value: Any) -> Any:
        found = defaults() | {k: fields[field(k)](v) for k, v in record(value).items()}
        if missing := fields.keys() - found.keys():
            raise damaged(f"it lacks {', '.join(sorted(missing))}")
        return found

    return parse


def _version(value: Any) -> Any:
    """Every release writes this before the fields that depend on it."""
    if type(value) is not int or not 1 <= value <= VERSION:
        raise WireError(
            "refused",
            f"the checkpoint is in format {value!r:.20}, and this release of Mjolnir reads "
            f"formats up to {VERSION}",
        )
    return value


def _remote_setting(value: Any) -> Any:
    key, text = _row(_text("a key"), _text("a value"))(value)
    if not is_safe(key, text):
        raise damaged(f"{value!a:.200} is not a remote's setting that is carried")
    return [key, text]


def _files(path: _Parser, content: _Parser) -> _Parser:
    moment = _value(int, "a time", lambda nanoseconds: abs(nanoseconds) < 2**93)
    return _list(_record(path=path, mode=_MODE, modified_ns=moment, content=content))


def _content(value: Any) -> Any:
    return (_text("a link", bool) if isinstance(value, str) else _PAYLOAD)(value)


def _entry(value: Any) -> IndexEntry:
    stage = _text("a stage", re.compile("[0-3]").fullmatch)
    mode = _text("a mode", re.compile("100644|100755|120000|160000").fullmatch)
    return IndexEntry(*_row(_PATH, stage, mode, _OBJECT)(value))


def _is_ref(name: str) -> bool:
    return name.startswith("refs/") and _is_name(name)


def _is_name(name: str) -> bool:
    return is_relative(name) and not re.search(r"[\0- \x7f~^:?*\[\\]|\.\.|@\{", name)


# NUL, and the surrogates that stand for no byte of a file name.
_UNWRITABLE = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_PATH = _text("a path inside the checkout", is_work_path)
_OBJECT = _text("an object id", OBJECT_ID.fullmatch)
_BRANCH = _text("a branch", _is_name)
_REF = _text("a ref", _is_ref)
_MODE = _value(int, "a file mode", lambda mode: 0 <= mode <= 0o777)
_PAYLOAD = _record(name=_text("a name"), size=_value(int, "a size"), sha256=_text("a hash"))
_REPOSITORY = _record(
    lambda: {"remotes": [], "made": None, "uncommitted": None, "ignored": False},
    id=_optional(_text("an id")),
    path=_text("a path inside the checkout", lambda path: not path or is_work_path(path)),
    object_format=_text("an object format", ("sha1", "sha256").__contains__),
    head=_optional(_OBJECT),
    branch=_optional(_BRANCH),
    refs=_table(_REF, _text("a ref's value", lambda to: OBJECT_ID.fullmatch(to) or _is_ref(to))),
    stashes=_list(_record(commit=_OBJECT, log=_text("one line", lambda log: "\n" not in log))),
    upstreams=_table(_BRANCH, _row(_text("a remote", is_remote_name), _REF)),
    shallow=_list(_OBJECT),
    basis=_list(_OBJECT),
    objects=_list(_OBJECT),
    pack=_optional(_PAYLOAD),
    index=_record(
        removed=_list(_PATH),
        added=_list(_entry),
        intent_to_add=_list(_entry),
        skip_worktree=_list(_PATH),
        assume_unchanged=_list(_PATH),
    ),
    files=_files(_PATH, _content),
    absent=_list(_PATH),
    crlf=_list(_PATH),
    modes=_table(_PATH, _MODE),
    git_files=_files(
        _text(
            "a file of Git's that is carried", lambda path: is_relative(path) and is_carried(path)
        ),
        _PAYLOAD,
    ),
    remotes=_list(_remote_setting),
    made=_optional(_list(_OBJECT)),
    uncommitted=_optional(_value(int, "a count", lambda count: 0 <= count < 2**31)),
    ignored=_value(bool, "true or false"),
)
_UNFINISHED = _record(tree=_OBJECT, objects=_list(_OBJECT), branches=_table(_BRANCH, _OBJECT))
_SNAPSHOT = _record(
    head=_optional(_OBJECT),
    branch=_optional(_BRANCH),
    committed=_optional(_OBJECT),
    index=_optional(_OBJECT),
    tree=_OBJECT,
    skipped=_list(_text("a path")),
    unfinished=_optional(_UNFINISHED),
)
_HISTORY = _record(
    snapshots=_list(_row(_table(_text("a path"), _SNAPSHOT), _value(int, "a size"))),
    packs=_table(_text("a path"), _PAYLOAD),
)
_MANIFEST = _record(
    lambda: {"ignored": [], "directories": {}, "history": None},
    format=_text(f"the format {FORMAT}", FORMAT.__eq__),
    version=_version,
    repositories=_list(_REPOSITORY),
    files=_files(_PATH, _content),
    native=_files(_text("a path inside the agent's home", is_relative), _content),
    session=_PAYLOAD,
    transcript=_PAYLOAD,
    omitted=_list(_text("a sentence")),
    ignored=_files(_PATH, _content),
    directories=_table(_PATH, _value(int, "a mode", lambda m: m == m & DIRECTORY_PERMISSIONS)),
    history=_optional(_HISTORY),
)
