"""What a fresh checkout of a project needs before it can build."""

from pathlib import PurePosixPath
from typing import Annotated

from attrs import frozen

from mjolnir.config.reader import ConfigReader, Table, keys_of
from mjolnir.config.values import LocalPath, Name, not_empty


def _inside_the_repository(pattern: str) -> str:
    path = PurePosixPath(pattern)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise ValueError(f"must name files inside the repository, not {pattern!r}")
    return str(path)


@frozen
class ProjectSettings:
    id: str
    directory: LocalPath | None = None
    """The top of the repository that this applies to."""
    bundle: Name | None = None
    """The bundle that this applies to, in place of `directory`."""
    setup: Annotated[str, not_empty] | None = None
    """A shell command to run in each new checkout, for at most an hour."""
    copy: tuple[Annotated[str, _inside_the_repository], ...] = ()
    """Globs of ignored files to copy in from a local source."""

    def __attrs_post_init__(self) -> None:
        if (self.directory is None) == (self.bundle is None):
            raise ValueError("must have exactly one of directory and bundle")


def read_project(reader: ConfigReader, project_id: str, table: Table) -> ProjectSettings | None:
    key = ("projects", project_id)
    table = reader.known_keys(table, keys_of(ProjectSettings), key)
    return reader.read(ProjectSettings, {**table, "id": project_id}, key)
