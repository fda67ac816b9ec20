"""A channel to a worker, served as a WebSocket.

Binary messages carry its bytes. The last message is text: its result, or `{error, is_temporary}`.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from twisted.internet.task import deferLater

from mjolnir.concurrency import Signal, Tasks
from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.protocol import Json
from mjolnir.protocol.tunnel import WINDOW_BYTES, Channel
from mjolnir.relay.tunnel import result_of
from mjolnir.web.rendering import render
from mjolnir.web.websocket import WebSocket, WebSocketPeer

Opening = Callable[[], AbstractAsyncContextManager[Channel]]
OnText = Callable[[Channel, str], Awaitable[None]]

_LONGEST_MESSAGE_BYTES = 2**20
# Only a write shows that a client, such as a phone that has lost its signal, has gone.
_PING_SECONDS = 30


def channel_socket(opening: Opening, on_text: OnText) -> WebSocket:
    """`on_text` is given each text message, in its place among the bytes."""
    return WebSocket(partial(_serve, opening, on_text), _LONGEST_MESSAGE_BYTES)


async def _serve(opening: Opening, on_text: OnText, peer: WebSocketPeer) -> None:
    inbox, tasks = _Inbox(peer), Tasks()
    try:
        async with opening() as channel:
            tasks.start("a WebSocket's input", inbox.pass_to(channel, on_text))
            tasks.start("a WebSocket's pings", _keep_pinging(peer))
            # It tells the client that the channel is open.
            await peer.send_bytes(b"")
            while data := await channel.read():
                await peer.send_bytes(data)
            ending = result_of(channel)
    except Refusal as refusal:
        ending = _failure(refusal)
    finally:
        await tasks.stop()
    peer.send(render(ending).decode())


def _failure(refusal: Refusal) -> Json:
    return {"error": str(refusal), "is_temporary": isinstance(refusal, Unavailable)}


async def _keep_pinging(peer: WebSocketPeer) -> None:
    while True:
        await deferLater(peer.clock, _PING_SECONDS, peer.ping)


class _Inbox:
    """What a client has sent. It is not listened to while much of that is waiting."""

    def __init__(self, peer: WebSocketPeer) -> None:
        self._peer = peer
        self._messages: deque[str | bytes] = deque()
        self._size = 0
        self._arrived = Signal()
        peer.received = peer.received_bytes = self._add

    async def pass_to(self, channel: Channel, on_text: OnText) -> None:
        while True:
            await self._arrived.until(lambda: self._messages)
            message = self._messages.popleft()
            try:
                await (
                    on_text(channel, message)
                    if isinstance(message, str)
                    else channel.write(message)
                )
            except Refusal as refusal:
                self._peer.send(render(_failure(refusal)).decode())
                self._peer.close()
            was_full, self._size = self._size > WINDOW_BYTES, self._size - len(message)
            if was_full and self._size <= WINDOW_BYTES:
                self._peer.incoming.resumeProducing()

    def _add(self, message: str | bytes) -> None:
        if message:
            self._messages.append(message)
            self._size += len(message)
            if self._size > WINDOW_BYTES:
                self._peer.incoming.pauseProducing()
            self._arrived.notify()
