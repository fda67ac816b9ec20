"""Keeping the disk reserve, off the reactor."""

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread, Tasks
from mjolnir.disk_reserve import DiskReserve, Use
from mjolnir.sessions.feed import Feed

_UPDATE_SECONDS = 5


class DiskSpace:
    """It fills the reserve at the start, and again after sessions have changed."""

    def __init__(
        self, clock: IReactorTime, in_thread: InThread, feed: Feed, reserve: DiskReserve
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._feed = feed
        self._reserve = reserve
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.start_loop("Keeping the disk reserve", self._clock, self._keep_filled)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def make_room(self, use: Use) -> None:
        await self._in_thread(self._reserve.draw, use)

    async def shortage(self) -> str | None:
        return await self._in_thread(self._reserve.shortage)

    async def _keep_filled(self) -> None:
        await self._in_thread(self._reserve.fill)
        async for _ in self._feed.changes(self._clock, _UPDATE_SECONDS):
            await self._in_thread(self._reserve.fill)
