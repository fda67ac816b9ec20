"""Forwarding to an editor all that happens in a session, whoever prompted it."""

import threading
from collections.abc import Callable

from mjolnir.cli.acp.updates import UpdateTranslator, config_options
from mjolnir.cli.display.output import note
from mjolnir.cli.jsonrpc import in_background
from mjolnir.client.errors import OperationFailed
from mjolnir.client.reconnect import Reconnecting
from mjolnir.client.shapes import Item, SessionView
from mjolnir.protocol import Json


class UpdateForwarder:
    """`on_item` says whether to show an item. Both callbacks run in the forwarder's own thread."""

    def __init__(
        self,
        daemon: Reconnecting,
        session_id: str,
        send: Callable[[Json], None],
        on_item: Callable[[Item], bool],
        on_session: Callable[[SessionView], None],
    ) -> None:
        self.updates = UpdateTranslator()
        self._daemon = daemon
        self._session_id = session_id
        self._send = send
        self._on_item = on_item
        self._on_session = on_session
        self._changed = threading.Condition()
        self._cursor = 0
        self._is_muted = False
        self._session: SessionView | None = None
        self._ending: Exception | None = OperationFailed("the session is not being followed")

    def follow(self, after_seq: int | None = None) -> SessionView:
        """Start, or go on after a long outage. Gives the session once all so far is shown."""
        with self._changed:
            if self._ending is not None:
                self._ending = self._session = None
                self._cursor = self._cursor if after_seq is None else after_seq
                in_background(self._run)
        return self.until(lambda session: True)

    def mute(self) -> None:
        """For when another has taken over. A prompt that is under way still sees its end."""
        self._is_muted = True

    def until(self, condition: Callable[[SessionView], bool]) -> SessionView:
        """The session, once it meets the condition and all that led there has been sent."""
        with self._changed:
            while self._session is None or not condition(self._session):
                if self._ending is not None:
                    raise self._ending
                self._changed.wait()
            return self._session

    def _run(self) -> None:
        ending: Exception = OperationFailed("the session was destroyed")
        try:
            for item, session in self._daemon.live(self._session_id, self._cursor):
                if item:
                    self._show_item(item)
                elif session:
                    self._show_session(session)
        except Exception as error:
            note(f"Lost session {self._session_id}: {error}")
            ending = error
        with self._changed:
            self._ending = ending
            self._changed.notify_all()

    def _show_item(self, item: Item) -> None:
        self._cursor = item.seq
        if self._on_item(item) and not self._is_muted and (update := self.updates.of(item)):
            self._send(update)

    def _show_session(self, session: SessionView) -> None:
        if not self._is_muted:
            options = config_options(session)
            if self._session is not None and options != config_options(self._session):
                self._send({"sessionUpdate": "config_option_update", "configOptions": options})
            self._on_session(session)
        with self._changed:
            self._session = session
            self._changed.notify_all()
