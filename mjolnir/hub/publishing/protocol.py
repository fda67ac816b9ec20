"""One connection to a hub. Of all that the hub sends, it reads only whether it was let in.

Twisted's own WebSocket client does not pass on a close code, and 4401 is how a hub says no.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import orjson
from OpenSSL import SSL
from twisted.internet import protocol
from twisted.internet.interfaces import IReactorTime
from twisted.internet.ssl import VerificationError
from twisted.python.failure import Failure
from wsproto import ConnectionType, WSConnection, events
from wsproto.connection import ConnectionState
from wsproto.utilities import ProtocolError

from mjolnir.hub import frames
from mjolnir.hub.heartbeat import Heartbeat
from mjolnir.hub.publishing.address import HubAddress
from mjolnir.notify.notices import one_line

GREETING_SECONDS = 20


class Owner(Protocol):
    def accepted(self, link: "PublishingProtocol") -> None: ...

    def ended(self, why: str, is_refusal: bool) -> None: ...


class PublishingProtocol(protocol.Protocol):
    """`full` is true while the hub is not keeping up, and `drained` is called once it is."""

    transport: Any

    def __init__(self, clock: IReactorTime, address: HubAddress, hello: str, owner: Owner) -> None:
        self._clock = clock
        self._address = address
        self._hello = hello
        self._owner = owner
        self._wire = WSConnection(ConnectionType.CLIENT)
        self._answer: str | None = ""
        self._ending: tuple[str, bool] | None = None
        self.full = False
        self.drained: Callable[[], None] = lambda: None

    def send(self, text: str) -> None:
        self._write(events.TextMessage(text))

    def end(self, why: str, is_refusal: bool = False) -> None:
        if self._ending is None:
            self._ending = why, is_refusal
            self.full = True
            self.transport.abortConnection()

    def connectionMade(self) -> None:
        self.transport.registerProducer(self, True)
        self._deadline = self._clock.callLater(GREETING_SECONDS, self.end, "the hub did not answer")
        self._heartbeat = Heartbeat(
            self._clock, lambda: self._write(events.Ping()), lambda: self.end("the hub went silent")
        )
        request = events.Request(self._address.authority, self._address.path)
        self.transport.write(self._wire.send(request))

    def dataReceived(self, data: bytes) -> None:
        self._heartbeat.heard()
        try:
            if self._ending is None:
                self._wire.receive_data(data)
                for event in self._wire.events():
                    self._handle(event)
        except ProtocolError:
            self.end("what answers there does not speak WebSocket")

    def connectionLost(self, reason: Failure = protocol.connectionDone) -> None:
        self._heartbeat.stop()
        if self._deadline.active():
            self._deadline.cancel()
        is_tls = reason.check(SSL.Error, VerificationError)
        why = f"TLS failed: {reason.value}" if is_tls else "the connection was lost"
        self._ending = self._ending or (why, False)
        self._owner.ended(*self._ending)

    def pauseProducing(self) -> None:
        self.full = True

    def resumeProducing(self) -> None:
        if self._ending is None:
            self.full = False
            self.drained()

    def stopProducing(self) -> None:
        self.full = True

    def _handle(self, event: events.Event) -> None:
        match event:
            case events.AcceptConnection():
                self.send(self._hello)
            case events.RejectConnection(status_code=status):
                self.end(f"the hub answered HTTP {status}", is_refusal=status == 401)
            case events.CloseConnection(code=code, reason=reason):
                why = one_line(reason or "", 200) or "it gave no reason"
                is_refusal = code in (frames.UNAUTHORIZED, frames.ID_TAKEN)
                self.end(f"the hub closed the link with {code}: {why}", is_refusal)
            case events.Ping() if not self.full:
                self._write(event.response())
            case events.TextMessage() if self._answer is not None:
                self._answer += event.data
                if event.message_finished or len(self._answer) > frames.LONGEST_HELLO:
                    self._check_answer(self._answer)

    def _check_answer(self, text: str) -> None:
        self._answer, answer = None, None
        with suppress(orjson.JSONDecodeError):
            answer = orjson.loads(text)
        match answer:
            case {"type": "hello_ack", "accepted_version": frames.VERSION} if not self._ending:
                self._deadline.cancel()
                self._owner.accepted(self)
            case _:
                self.end(f"the hub does not speak version {frames.VERSION} of the protocol")

    def _write(self, event: events.Event) -> None:
        if self._ending is None and self._wire.state is ConnectionState.OPEN:
            self.transport.write(self._wire.send(event))
