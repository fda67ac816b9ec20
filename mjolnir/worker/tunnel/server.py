"""The worker's end of its tunnels: a task for each channel, which answers its request."""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import Awaitable, Callable

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError, code_of
from mjolnir.protocol.json_values import as_count, as_text
from mjolnir.protocol.tunnel import Channel, Tunnel
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.tunnel.ports import Ports
from mjolnir.worker.tunnel.terminal import Size, Terminal
from mjolnir.worker.tunnel.waiting import Signal


class TunnelServer:
    def __init__(self, setup: AgentSetup, archive: str) -> None:
        self._setup = setup
        self._archive = archive
        self._ports = Ports(setup.launch, archive)
        self._terminal: Terminal | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._methods: dict[str | None, Callable[[Channel, Json], Awaitable[Json]]] = {
            "connect": self._connect,
            "terminal": self._attach,
            "resize": self._resize,
            "ports": self._list_ports,
            "running": self._running,
        }

    def take_over(self, transport: asyncio.Transport) -> None:
        def write(data: bytes) -> None:
            if not transport.is_closing():
                transport.write(data)

        transport.set_protocol(_Connection(transport, Tunnel(write, Signal, self._opened)))

    def _opened(self, channel: Channel, request: Json) -> None:
        task = asyncio.ensure_future(self._answer(channel, request))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)

    async def _answer(self, channel: Channel, request: Json) -> None:
        try:
            if (method := self._methods.get(as_text(request.get("method")))) is None:
                raise WireError("invalid", "That is not a request that this worker knows.")
            channel.close({"result": await method(channel, request)})
        except Exception as error:
            # Nothing here touches the journal, so not even a bug is worth the agent's turn.
            if not isinstance(error, (WireError, OSError)):
                traceback.print_exc()
                error = WireError("failed", f"The worker failed unexpectedly: {error!r}")
            channel.close({"error": WireError(code_of(error), str(error)).to_json()})

    async def _connect(self, channel: Channel, request: Json) -> Json:
        await self._ports.connect(channel, as_count(request.get("port")))
        return {}

    async def _attach(self, channel: Channel, request: Json) -> Json:
        if self._terminal is None or self._terminal.exit_status is not None:
            self._terminal = Terminal(self._setup, self._archive, Size.of(request))
        return {"exit_status": await self._terminal.attach(channel, Size.of(request))}

    async def _resize(self, channel: Channel, request: Json) -> Json:
        if self._terminal:
            self._terminal.resize(Size.of(request))
        return {}

    async def _list_ports(self, channel: Channel, request: Json) -> Json:
        return {"ports": await asyncio.to_thread(self._ports.describe)}

    async def _running(self, channel: Channel, request: Json) -> Json:
        terminal = self._terminal
        return {
            **await self._list_ports(channel, request),
            "terminal_programs": await asyncio.to_thread(terminal.programs) if terminal else [],
            "terminal_clients": terminal.clients if terminal else 0,
        }


class _Connection(asyncio.Protocol):
    def __init__(self, transport: asyncio.Transport, tunnel: Tunnel) -> None:
        self._transport = transport
        self._tunnel = tunnel

    def data_received(self, data: bytes) -> None:
        try:
            self._tunnel.feed(data)
        except WireError:
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._tunnel.connection_lost()
