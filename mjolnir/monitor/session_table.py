"""A table of the monitor's sessions, with subscribers to its changes."""

from collections.abc import Callable, Mapping

from twisted.logger import Logger

from mjolnir.monitor.state import SessionState

# Before and after. The first is None for a new session, and the second for one that has gone.
Subscriber = Callable[[SessionState | None, SessionState | None], object]

_log = Logger()


class SessionTable:
    def __init__(self) -> None:
        self._sessions: dict[str, SessionState] = {}
        self._subscribers: list[Subscriber] = []

    @property
    def sessions(self) -> Mapping[str, SessionState]:
        return self._sessions

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """It is called at once with each change, and must not wait. The result unsubscribes."""
        self._subscribers.append(subscriber)
        return lambda: self._subscribers.remove(subscriber)

    def put(self, session: SessionState) -> None:
        before = self._sessions.get(session.session_id)
        if before is not session:
            self._sessions[session.session_id] = session
            self._tell(before, session)

    def remove(self, session_id: str) -> None:
        if before := self._sessions.pop(session_id, None):
            self._tell(before, None)

    def _tell(self, before: SessionState | None, after: SessionState | None) -> None:
        for subscriber in list(self._subscribers):
            with _log.failuresHandled("A subscriber to the monitor's sessions failed"):
                subscriber(before, after)
