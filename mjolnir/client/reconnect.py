"""Carrying a long call across a restart of the daemon."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from mjolnir.client.api import LONG_SILENCE_SECONDS, SILENCE_SECONDS, Body, Client, route
from mjolnir.client.errors import ClientError, Disconnected, NotRunning, Refused
from mjolnir.client.json_object import as_dict, merged, read
from mjolnir.client.shapes import (
    Item,
    PromptRequest,
    SessionView,
    WaitOptions,
    WaitReply,
    WaitRequest,
)
from mjolnir.shapes.limits import DEFAULT_WAIT_SECONDS

T = TypeVar("T")

PATIENCE_SECONDS = 60.0

_PAUSE_SECONDS = 0.2
# The daemon answers a wait at its timeout, so one that is this late has stopped answering.
_LATE_SECONDS = 10.0
# A call that lasted this long had reached a working daemon, so its failure is a new outage.
_RECOVERED_SECONDS = 5.0


class LiveUpdate(NamedTuple):
    """One frame of a session's live stream. It has one of the two."""

    item: Item | None = None
    session: SessionView | None = None


class Reconnecting:
    """Repeats calls that are safe to repeat, for as long as one outage stays short."""

    def __init__(
        self,
        client: Client,
        on_outage: Callable[[ClientError], None],
        now: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._client = client
        self._on_outage = on_outage
        self._now = now
        self._sleep = sleep
        self._outage_began = self._last_retry = -math.inf

    def call(
        self, method: str, path: str, body: Body = None, timeout: float = SILENCE_SECONDS
    ) -> bytes:
        return self.repeat(lambda: self._client.request(method, path, body, timeout))

    def repeat(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except ClientError as error:
                self._ride_out(error)

    def get(self, path: str, shape: type[T]) -> T:
        return read(self.call("GET", path), shape)

    def create(self, path: str, request: Body) -> bytes:
        """Makes a session. Its `command_id` makes a repeat harmless if the answer is lost."""
        was_sent = False
        while True:
            try:
                # Checking a model can mean installing its agent.
                return self._client.request("POST", path, request, LONG_SILENCE_SECONDS)
            except Disconnected as error:
                was_sent = was_sent or not isinstance(error, NotRunning)
                if not was_sent:
                    raise
                self._ride_out(error)

    def wait(self, session: str, wait: WaitRequest) -> bytes:
        return self._long_call(route("sessions", session, "wait"), wait, lambda rest: rest)

    def outcome(self, session: str, turn_id: int | None = None) -> WaitReply:
        """The answer of a wait that has the usual timeout."""
        return read(self.wait(session, WaitRequest(turn_id=turn_id)), WaitReply)

    def prompt(self, session: str, prompt: PromptRequest, wait: WaitOptions) -> bytes:
        """Sends a prompt and waits for its turn. Its `command_id` makes a repeat harmless."""
        path = route("sessions", session, "prompt")
        return self._long_call(
            path, wait, lambda rest: merged(prompt, PromptRequest(text=prompt.text, wait=rest))
        )

    def live(self, session: str, after_seq: int) -> Iterator[LiveUpdate]:
        """The `item` and `session` frames of a session, each once, until it is destroyed."""
        while True:
            batch: list[LiveUpdate] = []
            try:
                path = route("sessions", session, "live", after_seq=after_seq)
                for frame in self._client.stream(path):
                    if frame.event == "item":
                        batch.append(LiveUpdate(item=read(frame.data, Item)))
                    elif frame.event == "session":
                        batch.append(LiveUpdate(session=read(frame.data, SessionView)))
                    # A batch that lacks its last frame comes again in full.
                    if frame.id is not None or frame.event == "session":
                        after_seq = after_seq if frame.id is None else int(frame.id)
                        yield from batch
                        batch = []
                # Destroyed, or the daemon is stopping: this tells which.
                self._client.request("GET", route("sessions", session))
                raise Disconnected("the daemon ended the stream")
            except ClientError as error:
                if isinstance(error, Refused) and error.status == 404:
                    return
                self._ride_out(error)

    def _long_call(
        self, path: str, wait: WaitOptions, body: Callable[[WaitOptions], Body]
    ) -> bytes:
        """A repeat asks only for what is left of the time."""
        seconds = as_dict(wait).get("timeout_secs", DEFAULT_WAIT_SECONDS)
        deadline = self._now() + seconds
        while True:
            try:
                silence = max(seconds, 0) + _LATE_SECONDS
                return self._client.request("POST", path, body(wait), silence)
            except ClientError as error:
                self._ride_out(error, deadline)
            seconds = max(1, math.ceil(deadline - self._now()))
            wait = merged(wait, WaitOptions(timeout_secs=seconds))

    def _ride_out(self, error: ClientError, deadline: float = math.inf) -> None:
        """Pauses if the call is worth repeating, and raises otherwise."""
        stopping = isinstance(error, Refused) and error.status == 503
        if not (stopping or isinstance(error, Disconnected)):
            raise error
        now = self._now()
        if now > deadline and now - self._last_retry > _RECOVERED_SECONDS:
            raise Disconnected(str(error))
        if now - self._last_retry > _RECOVERED_SECONDS:
            self._outage_began = now
            self._on_outage(error)
        if now > min(deadline, self._outage_began + PATIENCE_SECONDS):
            raise Disconnected(f"gave up after {now - self._outage_began:.0f} seconds: {error}")
        self._sleep(_PAUSE_SECONDS)
        self._last_retry = self._now()
