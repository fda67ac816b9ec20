"""Telling the ledger's subscribers that a managed turn has reported spend."""

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, Tasks
from mjolnir.sessions.feed import Feed


class TurnSpend:
    """The report itself is noted in the transaction that stores it."""

    def __init__(self, clock: IReactorTime, feed: Feed, changed: Signal) -> None:
        self._clock = clock
        self._feed = feed
        self._changed = changed
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.start_loop("Announcing spend", self._clock, self._announce)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _announce(self) -> None:
        version, last_turns = self._feed.version, dict[str, int]()
        while True:
            if version == self._feed.version:
                await self._feed.changed.wait()
            sessions, version = self._feed.sessions_changed_after(version), self._feed.version
            for session in sessions:
                latest = session.conversation.last_spend
                if last_turns.get(session.record.id, 0) != latest:
                    last_turns[session.record.id] = latest
                    self._changed.notify()
            self._feed.prune(last_turns)
