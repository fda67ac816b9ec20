"""A project's settings: the person's own, and those of a repository's `.mjolnir.toml`."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated

from attrs import Factory, frozen

from mjolnir.config.forges import IssueSettings
from mjolnir.config.problems import BadKey, Key, spell
from mjolnir.config.reader import ConfigReader, Table, keys_of
from mjolnir.config.values import LocalPath, Name, not_empty

PROJECT_FILE = ".mjolnir.toml"

_MOST_ERRORS = 5


def _inside_the_repository(pattern: str) -> str:
    path = PurePosixPath(pattern)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise ValueError(f"must name files inside the repository, not {pattern!r}")
    return str(path)


def _script(text: str) -> str:
    if "\0" in text:
        raise ValueError("cannot hold a NUL")
    return not_empty(text.strip())


def _named_for_a_command_line(scripts: Mapping[str, str]) -> Mapping[str, str]:
    for name in scripts:
        if name in ("setup", "check"):
            raise BadKey(name, "is a name that is taken; did you mean it to go above `[run]`?")
        if not re.fullmatch(r"\w[\w.:-]{0,63}", name):
            raise BadKey(name, "must be named with up to 64 letters, digits and `._:-`")
    return scripts


Script = Annotated[str, _script]
NamedScripts = Annotated[Mapping[str, Script], _named_for_a_command_line]


@frozen
class ProjectFile:
    setup: Script | None = None
    check: Script | None = None
    run: NamedScripts = Factory(dict)


@frozen
class ProjectSettings:
    id: str
    directory: LocalPath | None = None
    """The top of the repository that this applies to."""
    bundle: Name | None = None
    """The bundle that this applies to, in place of `directory`."""
    setup: Script | None = None
    """A shell command to run in each new checkout, for at most an hour."""
    check: Script | None = None
    """The shell command that a `--check` runs if it names none."""
    run: NamedScripts = Factory(dict)
    """Shell commands by name, such as a development server, for `mj run-script`."""
    copy: tuple[Annotated[str, _inside_the_repository], ...] = ()
    """Globs of ignored files to copy in from a local source."""
    issues: IssueSettings | None = None

    def __attrs_post_init__(self) -> None:
        if (self.directory is None) == (self.bundle is None):
            raise ValueError("must have exactly one of directory and bundle")
        if self.issues and self.directory is None:
            raise BadKey("issues", "needs `directory`, since a task starts from one")


def read_project(reader: ConfigReader, project_id: str, table: Table) -> ProjectSettings | None:
    key = ("projects", project_id)
    table = reader.known_keys(table, keys_of(ProjectSettings), key)
    return reader.read(ProjectSettings, {**table, "id": project_id}, key)


def read_project_file(document: Table, text: str) -> ProjectFile:
    """`text` is what the document was parsed from. Raises ConfigError."""
    reader = _LineReader(text)
    found = reader.read(ProjectFile, document, ())
    reader.raise_errors()
    assert found is not None
    return found


class _LineReader(ConfigReader):
    """It gives each problem the line of its key."""

    def __init__(self, text: str) -> None:
        super().__init__(PROJECT_FILE, home="/")
        self._text = text

    def error(self, key: Key, message: str) -> None:
        if len(self._errors) == _MOST_ERRORS:
            return
        at = 0
        for part in key:
            spelled = rf"""(?:^|[{{,.\[])[ \t]*["']?({re.escape(str(part))})["']?[ \t]*[=.\]]"""
            found = re.compile(spelled, re.MULTILINE).search(self._text, at)
            at = found.start(1) if found else at
        line = self._text.count("\n", 0, at) + 1
        self._errors.append(f"{PROJECT_FILE}, line {line}: {spell(key)} {message}")
