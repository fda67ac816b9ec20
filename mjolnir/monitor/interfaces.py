"""The interfaces between the monitor's parts."""

from collections.abc import Callable, Sequence
from typing import Protocol

from attrs import field, frozen

from mjolnir.model.tokens import PriceList
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.events import AgentEvent
from mjolnir.monitor.process_environment import Launcher, ProviderEndpoint


class Grants(Protocol):
    def is_granted(self, agent: str, permission: str) -> bool: ...

    def subscribe(self, changed: Callable[[], None]) -> None:
        """`changed` is called once a change of consent is stored."""


@frozen
class HookReport:
    """What a hook said. It names its session by the transcript's path, or else by id."""

    adapter: str
    events: Sequence[AgentEvent]
    transcript_path: str | None = None
    session_id: str | None = None


class HookListener(Protocol):
    async def hear(self, report: HookReport) -> None:
        """A path outside the adapter's roots is logged and dropped, and never opened."""


class LazyPrices(PriceList, Protocol):
    async def load(self) -> None:
        """Await it before asking for a price."""


@frozen
class Process:
    """A running agent."""

    pid: int
    started: float
    parent: int
    adapter: str
    cwd: str | None = None
    has_terminal: bool = False
    is_managed: bool = False
    launcher: Launcher | None = None
    route: ProviderEndpoint = ProviderEndpoint("denied")  # noqa: RUF009
    arguments: frozenset[int] = field(default=frozenset(), repr=False)
    """The `argument_digest` of each, since one may be a secret."""

    @property
    def key(self) -> tuple[int, float]:
        """It tells this process from a later one with the same id."""
        return self.pid, self.started


class ProcessSource(Protocol):
    """Every method blocks."""

    def scan(self, adapters: Sequence[Adapter], with_environment: bool) -> Sequence[Process]: ...

    def files_written_by(self, pid: int) -> Sequence[str]: ...

    def runs_a_shell(self, pid: int) -> bool: ...

    def typed_at(self, pid: int) -> float | None:
        """When its terminal last had input. None if it has no terminal."""
