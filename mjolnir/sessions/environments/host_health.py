"""What is known of each target's health. It is checked when somebody asks, never on a timer."""

from attrs import Factory, define
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, Tasks, within
from mjolnir.model.errors import Refusal
from mjolnir.shapes.options import Availability
from mjolnir.targets.kinds import Targets
from mjolnir.targets.site import Health, TargetSite

_FRESH_SECONDS = 60
_CHECK_SECONDS = 45


@define
class HealthReading:
    site: TargetSite
    health: Health | None = None
    checked_at: float = 0
    refreshing: bool = False
    refreshed: Signal = Factory(Signal)


class HostHealth:
    def __init__(self, clock: IReactorTime, targets: Targets) -> None:
        self._clock = clock
        self._targets = targets
        self._tasks = Tasks()
        self._readings: dict[str, HealthReading] = {}

    def update(self, site: TargetSite) -> HealthReading:
        """The last reading, at once. One that is old is taken again in the background."""
        reading = self._reading(site)
        if self.is_stale(reading):
            self._refresh(reading)
        return reading

    async def check(self, site: TargetSite, *, afresh: bool = False) -> Health:
        """A failure is never taken from memory, since its owner may just have put it right."""
        reading = self._reading(site)
        if afresh or self.availability(reading) != "ready":
            self._refresh(reading)
            await reading.refreshed.until(lambda: not reading.refreshing)
        return reading.health or Health("the check was interrupted")

    def is_stale(self, reading: HealthReading) -> bool:
        return reading.health is None or self._clock.seconds() - reading.checked_at > _FRESH_SECONDS

    def availability(self, reading: HealthReading) -> Availability:
        if reading.health is None:
            return "unknown"
        if reading.health.problem is not None:
            return "unavailable"
        return "stale" if self.is_stale(reading) else "ready"

    async def stop(self) -> None:
        await self._tasks.stop()

    def _reading(self, site: TargetSite) -> HealthReading:
        known = self._readings.get(site.target.id)
        if known is None or known.site != site:
            known = self._readings[site.target.id] = HealthReading(site)
        return known

    def _refresh(self, reading: HealthReading) -> None:
        if not reading.refreshing:
            reading.refreshing = True
            self._tasks.start(f"the check of {reading.site.target.id}", self._take(reading))

    async def _take(self, reading: HealthReading) -> None:
        try:
            checking = self._targets.at(reading.site).check()
            reading.health = await within(_CHECK_SECONDS, self._clock, checking)
        except TimeoutError:
            reading.health = Health(f"it did not answer within {_CHECK_SECONDS} s")
        except Refusal as refusal:
            reading.health = Health(str(refusal))
        finally:
            reading.checked_at, reading.refreshing = self._clock.seconds(), False
            reading.refreshed.notify()
