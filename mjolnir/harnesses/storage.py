"""The two ways in which agents keep conversations. These only describe: the worker does the I/O.

Every `native_id` given to a method here is a plain name, safe in a path, a glob or a query.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")


def is_plain_name(value: object) -> bool:
    return isinstance(value, str) and bool(_PLAIN_NAME.fullmatch(value))


class TranscriptHeader(NamedTuple):
    """What a transcript's first line says of it."""

    native_id: str | None
    parent: str | None = None  # The conversation of which this is a sub-agent.
    base: str | None = None  # A conversation whose transcript holds the beginning of this one,
    base_bytes: int | None = None  # and how much of that transcript it takes.


# Input, output, cache reads, and cache writes for five minutes and for an hour.
Counts = tuple[int, int, int, int, int]


class PaidResponse(NamedTuple):
    """A model response that was paid for. One that is logged several times keeps its name."""

    name: str
    model: str
    counts: Counts


class TranscriptFolder(NamedTuple):
    path: str  # Below the home.
    markers: Mapping[str, str] = {}  # Files that it needs, if the agent is to know it.


class TranscriptStorage:
    """Files that grow at their end, in one folder of the home or in one for each cwd."""

    folders: str  # A glob below the home. All other paths and globs start from a folder.
    index: Sequence[str] = ()  # Globs below the home, of the files that `folder` needs to see.
    resolves_cwd = True  # Whether the agent follows the links in its cwd to name a folder.

    def folder(self, cwd: str, index: Mapping[str, str]) -> TranscriptFolder:
        """Where the agent looks when it runs in `cwd`."""
        return TranscriptFolder(self.folders)

    def transcript(self, native_id: str) -> str:
        """A glob of the file by which the agent finds a conversation."""
        raise NotImplementedError

    def side_files(self, native_id: str) -> Sequence[str]:
        """Globs of what else belongs to that conversation alone."""
        return ()

    def header(self, first_line: object) -> TranscriptHeader | None:
        """Read a transcript's first line, where its name does not tell everything."""
        return None

    def responses(self, record: dict[str, Any], memory: dict[str, Any]) -> Iterable[PaidResponse]:
        """What one line of a transcript pays for. `memory` lasts from one line to the next."""
        return ()

    def renewal(self, now: datetime) -> object:
        """A record to end a transcript with, if the agent would else delete it for its age."""
        return None

    def possible_sub_agents(self, native_id: str, paths: Sequence[str]) -> Sequence[str]:
        """Those of a folder's files whose header may name this conversation as their parent."""
        return ()


class StoredConversation(NamedTuple):
    """A conversation in an agent's database."""

    parent: str | None
    revision: str  # Changes whenever the conversation does.


class ExportedStorage:
    """A database that only the agent's own commands read and write, one JSON document at a time.

    Arguments here take the place of those that make the agent speak ACP.
    """

    def list_arguments(self, native_ids: Sequence[str]) -> Sequence[str]:
        """To print, as JSON, these conversations and those of all their sub-agents."""
        raise NotImplementedError

    def entries(self, listing: object) -> dict[str, StoredConversation]:
        raise NotImplementedError

    def export_arguments(self, native_id: str) -> Sequence[str]:
        raise NotImplementedError

    def import_arguments(self, path: str) -> Sequence[str]:
        """To add what the database lacks of a document, and tie it to the command's cwd."""
        raise NotImplementedError

    def header(self, document: object) -> TranscriptHeader:
        raise NotImplementedError

    def confined(self, document: object) -> dict[str, Any]:
        """An untrusted document, without what would reach beyond its own conversation."""
        raise NotImplementedError

    def results_directory(self, environ: Mapping[str, str]) -> str:
        """Where the agent keeps tool results that are too long for the database."""
        raise NotImplementedError

    def results(self, document: object) -> set[str]:
        """The names of this conversation's files there."""
        raise NotImplementedError

    def copy_id(self, original: str, owner: str) -> str:
        """The id that a conversation has in the copy made for `owner`."""
        raise NotImplementedError

    def copies(self, documents: Sequence[object], owner: str) -> list[object]:
        """The same conversations under ids of their own, which are the same every time."""
        raise NotImplementedError
