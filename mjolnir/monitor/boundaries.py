"""What the monitor's parts ask of each other."""

from collections.abc import Callable, Sequence
from typing import Protocol

from attrs import frozen

from mjolnir.monitor.events import Event


class Grants(Protocol):
    def is_granted(self, agent: str, permission: str) -> bool: ...

    def subscribe(self, changed: Callable[[], None]) -> None:
        """`changed` is called once a change of consent is stored."""


@frozen
class Report:
    """What a hook said. It names its session by the transcript's path, or else by id."""

    adapter: str
    events: Sequence[Event]
    transcript_path: str | None = None
    session_id: str | None = None


class Listener(Protocol):
    async def hear(self, report: Report) -> None:
        """A path outside the adapter's roots is logged and dropped, and never opened."""
