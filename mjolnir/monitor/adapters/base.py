"""What the monitor needs to know about one kind of agent."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from attrs import frozen

from mjolnir.monitor.events import Event

# Where a reading stopped, and what its parser must remember. It is stored as JSON.
Cursor = Mapping[str, Any]


@frozen
class Home:
    """Whose agents are watched."""

    path: str
    environ: Mapping[str, str]


@frozen
class Transcript:
    """One session's record: a file, or its rows of a database."""

    session_id: str
    path: str
    """As the API reports it."""
    modified: float
    size: int
    parent_id: str | None = None


@frozen
class Batch:
    events: Sequence[Event]
    cursor: Cursor
    has_more: bool = False
    is_gone: bool = False


@frozen
class Claim:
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
    def roots(self, home: Home) -> Sequence[str]:
        """The directories that hold its transcripts, existing or not. Blocks."""

    @abstractmethod
    def transcripts_at(self, root: str, path: str) -> Iterable[Transcript]:
        """Those to read again when this file under `root` changes. Blocks."""

    @abstractmethod
    def read(self, transcript: Transcript, cursor: Cursor) -> Batch:
        """A bounded amount of what follows `cursor`, which starts empty. Blocks."""

    @abstractmethod
    def is_process(self, argv: Sequence[str]) -> bool:
        """Whether this command line runs a session."""

    def for_usage(self) -> "Adapter":
        """One that may be quicker, by reading only `Used`, `QuotaRead` and where they happened.

        Its cursors are its own.
        """
        return self

    def claims(self, home: Home) -> Iterable[Claim]:
        """Blocks."""
        return ()

    def transcript_of_process(self, pid: int, cwd: str) -> Transcript | None:
        """For an agent that writes beside its work, not under a root. Blocks."""
        return None
