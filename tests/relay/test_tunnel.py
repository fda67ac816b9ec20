import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport

from mjolnir.concurrency import Signal
from mjolnir.model.errors import Conflict
from mjolnir.protocol.frames import WireError, encode
from mjolnir.protocol.tunnel import WINDOW_BYTES, Tunnel
from mjolnir.relay.tunnel import IDLE_SECONDS, WorkerTunnel


def asking():
    """A request that is waiting for its worker's response to `tunnel`."""
    clock, protocols, outcomes = Clock(), [], []

    async def connect(protocol):
        protocol.makeConnection(StringTransport())
        protocols.append(protocol)

    async def ask():
        async with WorkerTunnel(clock, connect, {}, lambda: outcomes.append("idle")).channel({}):
            pass

    Deferred.fromCoroutine(ask()).addErrback(lambda failure: outcomes.append(failure.value))
    return clock, protocols[0], outcomes


def test_a_worker_of_an_earlier_release_is_named_as_one():
    clock, protocol, outcomes = asking()
    protocol.dataReceived(encode({"id": 0, "error": {"code": "invalid", "message": "Unknown."}}))
    assert isinstance(outcomes[0], Conflict)
    assert "earlier release" in str(outcomes[0])
    assert protocol.transport.disconnecting
    clock.advance(IDLE_SECONDS)
    assert (outcomes[1], clock.getDelayedCalls()) == ("idle", [])


def test_a_silent_worker_is_given_up_on():
    clock, protocol, outcomes = asking()
    clock.advance(30)
    assert "did not answer" in str(outcomes[0])
    assert protocol.transport.disconnecting


def test_a_channel_sends_no_more_than_its_reader_has_room_for():
    wire, opened, read = [], [], []
    near = Tunnel(wire.append, Signal)
    far = Tunnel(near.feed, Signal, lambda channel, request: opened.append(channel))
    writing = Deferred.fromCoroutine(near.open({}).write(bytes(WINDOW_BYTES + 1)))
    far.feed(b"".join(wire))
    assert not writing.called
    with pytest.raises(WireError):
        far.feed(wire[-1])
    Deferred.fromCoroutine(opened[0].read()).addCallback(read.append)
    assert (read, writing.called) == ([bytes(WINDOW_BYTES)], True)
