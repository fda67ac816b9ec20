"""Counting the outcomes of turns since the daemon started, for `/metrics`."""

from collections import Counter

import orjson
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Tasks
from mjolnir.model.events import EventFilter, StoredEvent
from mjolnir.sessions.feed import Feed
from mjolnir.store.database import Database
from mjolnir.store.events import events_after


class TurnCounts:
    def __init__(self, clock: IReactorTime, database: Database, feed: Feed) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        self._tasks = Tasks()
        self.outcomes: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()

    def start(self) -> None:
        self._tasks.start_loop("counting turns", self._clock, self._follow)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _follow(self) -> None:
        cursor = self._feed.frontier
        while True:
            while (through := self._feed.frontier) == cursor:
                await self._feed.changed.wait()
            if (events := self._feed.events_after(cursor)) is None:
                reading = self._database.read(events_after, cursor, through, EventFilter())
                events, through = await reading
            cursor = through
            for event in events:
                self._count(event)

    def _count(self, event: StoredEvent) -> None:
        if event.type == "turn_ended":
            turn = orjson.loads(event.json)["data"]["turn"]
            if turn.get("steered_into") is None:
                self.outcomes[turn["outcome"]["kind"]] += 1
        elif event.type == "session_fault":
            self.faults[orjson.loads(event.json)["data"]["reason"]] += 1
