"""What the monitor needs to know about one kind of agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from attrs import frozen

from mjolnir.monitor.events import AgentEvent

# Where a reading stopped, and what its parser must remember. It is stored as JSON.
Cursor = Mapping[str, Any]


@frozen
class AgentHome:
    """Whose agents are watched. `profiles` gives the variables that point each at its own home."""

    path: str
    environ: Mapping[str, str]
    profiles: Callable[[], Sequence[Mapping[str, str]]] = tuple

    def with_profiles(self) -> list["AgentHome"]:
        return [self, *(AgentHome(self.path, {**self.environ, **each}) for each in self.profiles())]


@frozen
class TranscriptFile:
    """One session's record: a file, or its rows of a database."""

    session_id: str
    path: str
    """As the API reports it."""
    modified: float
    size: int
    parent_id: str | None = None
    is_archived: bool = False
    """If so it counts in cost and search, and is no live session."""
    created: float | None = None
    """When the conversation was opened, if the agent says so and may write it only later."""


@frozen
class Batch:
    events: Sequence[AgentEvent]
    cursor: Cursor
    has_more: bool = False
    is_gone: bool = False


@frozen
class ProcessClaim:
    """An agent's own record of which process runs a session."""

    pid: int
    session_id: str
    background_name: str | None = None
    """None unless it is a background agent."""


class Adapter(ABC):
    """It keeps no state, and only ever reads. What blocks runs off the reactor."""

    name: ClassVar[str]
    display_name: ClassVar[str]
    read_permission: ClassVar[str] = "transcripts"
    silence_ends_turn: ClassVar[float | None] = None
    """In seconds, for an agent that marks no end."""
    holds_transcript_open: ClassVar[bool] = False

    @abstractmethod
    def roots(self, home: AgentHome) -> Sequence[str]:
        """The directories that hold its transcripts, existing or not. Blocks."""

    def all_roots(self, home: AgentHome) -> list[str]:
        """Those of the person's own agent and of every profile, each once. Blocks."""
        found: dict[str, str] = {}
        for root in (root for each in home.with_profiles() for root in self.roots(each)):
            found.setdefault(os.path.realpath(root), root)
        return list(found.values())

    def transcripts_below(self, roots: Iterable[str]) -> Iterator[TranscriptFile]:
        """Blocks."""
        for root in roots:
            for directory, _, names in os.walk(root):
                for name in names:
                    yield from self.transcripts_at(root, os.path.join(directory, name))

    @abstractmethod
    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        """Those to read again when this file under `root` changes. Blocks."""

    @abstractmethod
    def read(self, transcript: TranscriptFile, cursor: Cursor) -> Batch:
        """A bounded amount of what follows `cursor`, which starts empty. Blocks."""

    @abstractmethod
    def is_process(self, argv: Sequence[str]) -> bool:
        """Whether this command line runs a session."""

    def for_usage(self) -> "Adapter":
        """One that may be quicker, by reading only `Used`, `QuotaRead` and where they happened.

        Its cursors are its own.
        """
        return self

    def claims(self, home: AgentHome) -> Iterable[ProcessClaim]:
        """Blocks."""
        return ()

    def transcript_of_process(self, pid: int, cwd: str) -> TranscriptFile | None:
        """For an agent that writes beside its work, not under a root. Blocks."""
        return None
