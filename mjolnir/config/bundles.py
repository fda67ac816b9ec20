"""A bundle: the repositories that a session checks out side by side."""

import re
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Annotated

from attrs import frozen

from mjolnir.config.problems import BadKey, suggestion
from mjolnir.config.reader import ConfigReader, Table, keys_of
from mjolnir.config.values import LocalPath, identifier, not_empty

_OWNER_AND_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_URL = re.compile(r"(?:(?:https?|ssh|git)://|\w[\w.-]*@)\w\S*")
_CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/:]*:[^/]*@")


def _github(text: str) -> str:
    if _CREDENTIALS.match(text):
        raise ValueError("cannot hold credentials, which the API and the checkout would show")
    if not (_OWNER_AND_NAME.fullmatch(text) or _URL.fullmatch(text)):
        raise ValueError("must be OWNER/NAME or a URL")
    return text


def _destination(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or not path.parts or {"..", ".git", "~"} & set(path.parts):
        raise ValueError(f"must name a directory inside the workspace, not {text!r}")
    return str(path)


@frozen
class BundleRepository:
    id: Annotated[str, identifier]
    """The repository's name in the bundle."""
    destination: Annotated[str, _destination]
    """Its directory in the checkout."""
    github: Annotated[str, _github] | None = None
    """`OWNER/NAME`, or a URL without credentials."""
    local: LocalPath | None = None
    """A path on the daemon's machine, in place of `github`."""

    def __attrs_post_init__(self) -> None:
        if (self.github is None) == (self.local is None):
            raise ValueError("must have exactly one of github and local")

    @property
    def source(self) -> str:
        """The path or URL to clone."""
        if self.github is not None and _OWNER_AND_NAME.fullmatch(self.github):
            return f"https://github.com/{self.github.removesuffix('.git')}.git"
        return self.github or str(self.local)


@frozen
class Bundle:
    id: str
    primary_repo: str
    """The id of the repository that the agent starts in."""
    repositories: Annotated[tuple[BundleRepository, ...], not_empty]

    def __attrs_post_init__(self) -> None:
        ids = sorted(repository.id for repository in self.repositories)
        for one, other in pairwise(ids):
            if one == other:
                raise BadKey("repositories", f"has the id {one!r} twice")
        if self.primary_repo not in ids:
            advice = suggestion(self.primary_repo, ids)
            raise BadKey("primary_repo", f"cannot be {self.primary_repo!r}; {advice}")
        places = sorted(PurePosixPath(repository.destination) for repository in self.repositories)
        for outer, inner in pairwise(places):
            if inner.is_relative_to(outer):
                raise BadKey("repositories", f"has destinations that overlap: {outer} and {inner}")


def read_bundle(reader: ConfigReader, bundle_id: str, table: Table) -> Bundle | None:
    key = ("bundles", bundle_id)
    table = reader.known_keys(table, keys_of(Bundle), key)
    return reader.read(Bundle, {**table, "id": bundle_id}, key)
