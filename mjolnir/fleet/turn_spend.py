"""Telling the ledger's subscribers that a managed turn has ended."""

from mjolnir.concurrency import Signal, Tasks
from mjolnir.sessions.feed import Feed


class TurnSpend:
    """The turn itself is noted in the transaction that stores it."""

    def __init__(self, feed: Feed, changed: Signal) -> None:
        self._feed = feed
        self._changed = changed
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.start("Announcing spend", self._announce())

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _announce(self) -> None:
        version, last_turns = self._feed.version, dict[str, int]()
        while True:
            if version == self._feed.version:
                await self._feed.changed.wait()
            sessions, version = self._feed.sessions_changed_after(version), self._feed.version
            for session in sessions:
                latest = session.conversation.usage.latest_seq
                if last_turns.get(session.record.id, 0) != latest:
                    last_turns[session.record.id] = latest
                    self._changed.notify()
