"""A client of a daemon that may be dead at any moment."""

import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException

from tests.soak.records import Record
from tests.support.daemon import Daemon
from tests.support.http_client import Response

PATIENCE_SECONDS = 300
_RETRY_SECONDS = 0.25


class Stuck(Exception):
    """Something did not come about, long after any fault had passed."""


def attempts(what: object) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(_RETRY_SECONDS)
    raise Stuck(what)


def send(daemon: Daemon, method: str, path: str, body: dict | None = None) -> Response | None:
    """None if the daemon was away, or died before it answered."""
    try:
        return daemon.request(method, path, body, local=True, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        raise Stuck(f"{method} {path}") from None
    except (OSError, HTTPException):
        return None


class Follower:
    """Records the durable events, reconnecting as the API's documentation says to."""

    def __init__(self, daemon: Daemon, record: Record) -> None:
        self._daemon = daemon
        self._record = record
        self.cursor = 0
        self.is_wanted = True

    def follow(self) -> None:
        while self.is_wanted:
            headers = {"Last-Event-ID": str(self.cursor)}
            with (
                suppress(OSError, HTTPException),
                self._daemon.events(headers=headers, local=True) as stream,
            ):
                for event in stream:
                    if event.id is not None:
                        self._record.note("event", event=event.data)
                        self.cursor = event.id
            time.sleep(_RETRY_SECONDS)

    def replay(self) -> None:
        """Read them all again from the store, and let the live stream catch up."""
        last = 0
        with self._daemon.events("/events?after_seq=0", local=True) as stream:
            for event in stream.until("activity_changed")[:-1]:
                self._record.note("replayed", event=event.data)
                last = event.id
        for _ in attempts(f"the live stream to reach event {last}"):
            if self.cursor >= last:
                return
