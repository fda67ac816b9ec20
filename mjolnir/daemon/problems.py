"""The failures of the daemon's own parts, collected from its log for `GET /daemon`."""

# mypy: allow-untyped-calls

from twisted.application.service import Service
from twisted.internet.interfaces import IReactorTime
from twisted.logger import ILogObserver, LogEvent, LogPublisher
from zope.interface import implementer

# A loop that keeps failing does so at least once a minute.
_RECENT_SECONDS = 600


@implementer(ILogObserver)
class PartFailures(Service):
    """A loop's failure is listed for ten minutes, and a part that never started for good."""

    def __init__(self, clock: IReactorTime, log: LogPublisher) -> None:
        self._clock = clock
        self._log = log
        self._unstarted: list[str] = []
        self._loops: dict[str, tuple[float, int, str]] = {}

    def startService(self) -> None:
        super().startService()
        self._log.addObserver(self)

    def stopService(self) -> None:
        super().stopService()
        self._log.removeObserver(self)

    def __call__(self, event: LogEvent) -> None:
        if "log_failure" not in event:
            return
        cause = type(event["log_failure"].value).__name__
        if part := event.get("part"):
            self._unstarted.append(f"{part} could not start ({cause})")
        elif loop := event.get("loop"):
            self._loops = self._recent_loops()
            _, count, _ = self._loops.get(loop, (0, 0, ""))
            self._loops[loop] = self._clock.seconds(), count + 1, cause

    def describe(self) -> list[str]:
        loops = [
            f"{loop} has failed {count} time{'s' * (count != 1)} ({cause}), and is restarted"
            for loop, (_, count, cause) in self._recent_loops().items()
        ]
        return [f"{each}; the daemon's log has the details" for each in self._unstarted + loops]

    def _recent_loops(self) -> dict[str, tuple[float, int, str]]:
        since = self._clock.seconds() - _RECENT_SECONDS
        return {loop: latest for loop, latest in self._loops.items() if latest[0] > since}
