"""The ports that a session's own processes listen on, and connections to those alone."""

from __future__ import annotations

import asyncio
import socket
import sys
from contextlib import closing, suppress

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Launch
from mjolnir.protocol.tunnel import MOST_PORTS, Channel
from mjolnir.worker.system.listeners import Listener, listeners_of, socket_for
from mjolnir.worker.system.processes import ProcessFamily, mark_of, program_of
from mjolnir.worker.tunnel.waiting import until_first_ends

_PIECE_BYTES = 2**16
_CONNECT_SECONDS = 10


class Ports:
    def __init__(self, launch: Launch, archive: str) -> None:
        self._mark = mark_of(launch["directory"])
        self._archive = archive
        confinement = launch.get("confinement")
        # Seatbelt lets nothing listen. The one port there is the proxy's, which adds credentials.
        self._has_none = sys.platform == "darwin" and bool(confinement and confinement["network"])

    def describe(self) -> list[Json]:
        """The lowest, since a server's own port is below those that its helpers get. It blocks."""
        lowest = sorted(self._listeners().items())[:MOST_PORTS]
        return [{"port": port, "program": program_of(each.pid)} for port, each in lowest]

    async def connect(self, channel: Channel, port: int | None) -> None:
        """Pass bytes until the server or the channel closes."""
        connection, address = await asyncio.to_thread(self._socket_to, port)
        with closing(connection):
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connecting = asyncio.get_running_loop().sock_connect(connection, address)
            try:
                await asyncio.wait_for(connecting, _CONNECT_SECONDS)
            except (OSError, asyncio.TimeoutError):
                raise WireError("failed", f"Port {port} did not take the connection.") from None
            channel.accept()
            await until_first_ends(
                _to_server(channel, connection),
                _from_server(connection, channel),
                channel.closed(),
            )

    def _socket_to(self, port: int | None) -> tuple[socket.socket, tuple[str, int]]:
        """It looks each time, since another program may have taken a port that was given up."""
        if (listener := self._listeners().get(port or 0)) is None:
            raise WireError("unknown", f"Nothing in this session listens on port {port}.")
        return socket_for(listener, self._archive), (listener.host, listener.port)

    def _listeners(self) -> dict[int, Listener]:
        if self._has_none:
            return {}
        family = ProcessFamily(self._mark, with_scripts=True)
        return {each.port: each for each in listeners_of(family.living())}


async def _to_server(channel: Channel, connection: socket.socket) -> None:
    # A server may answer, and close, without reading all of a request.
    with suppress(OSError):
        while data := await channel.read():
            await asyncio.get_running_loop().sock_sendall(connection, data)
        connection.shutdown(socket.SHUT_WR)
    while await channel.read():
        pass
    await channel.closed()


async def _from_server(connection: socket.socket, channel: Channel) -> None:
    loop = asyncio.get_running_loop()
    while not channel.is_closed and (data := await loop.sock_recv(connection, _PIECE_BYTES)):
        await channel.write(data)
