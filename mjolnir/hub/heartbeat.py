"""Noticing a peer that has gone without a word, such as a laptop whose lid was closed."""

from collections.abc import Callable

from twisted.internet.interfaces import IReactorTime

# Below the minute after which proxies commonly drop a quiet connection.
BEAT_SECONDS = 25
MISSED_BEATS = 2


class Heartbeat:
    def __init__(
        self, clock: IReactorTime, ping: Callable[[], object], give_up: Callable[[], object]
    ) -> None:
        self._clock = clock
        self._ping = ping
        self._give_up = give_up
        self._unanswered = 0
        self._timer = clock.callLater(BEAT_SECONDS, self._beat)

    def heard(self) -> None:
        self._unanswered = 0

    def stop(self) -> None:
        if self._timer.active():
            self._timer.cancel()

    def _beat(self) -> None:
        if self._unanswered >= MISSED_BEATS:
            self._give_up()
            return
        self._unanswered += 1
        self._timer = self._clock.callLater(BEAT_SECONDS, self._beat)
        self._ping()
