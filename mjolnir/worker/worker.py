"""Wiring a worker together, and running it until it is told to stop."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mjolnir.worker import files
from mjolnir.worker.agent_setup import agent_setup
from mjolnir.worker.confinement.refusals import Refusals
from mjolnir.worker.journal import Journal
from mjolnir.worker.link import Link, Links
from mjolnir.worker.session import Session
from mjolnir.worker.tool_calls import ToolCalls
from mjolnir.worker.tool_server import ToolServer
from mjolnir.worker.unix_socket import socket_address
from mjolnir.worker.wire import SOCKET_NAME, Launch, WireError


async def run(launch: Launch, archive: str, on_listening: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    loop.add_signal_handler(signal.SIGINT, stopping.set)
    # A handler, since the agent would inherit SIG_IGN.
    loop.add_signal_handler(signal.SIGHUP, lambda: None)
    loop.set_exception_handler(_crash)

    setup = agent_setup(launch, archive)
    journal = Journal(os.path.join(launch["directory"], files.JOURNAL), launch["seed"])
    if journal.state.epoch > launch["epoch"]:
        raise WireError("stale", f"The session has moved on to epoch {journal.state.epoch}.")
    build = os.path.basename(archive)
    session = Session(setup, journal)
    calls = ToolCalls(journal)
    links = Links(session, journal, calls, launch["session_id"], build)
    for offer in launch.get("tool_servers", ()):
        tools = _bound_socket(files.tool_socket(launch["directory"], offer["name"]))
        await loop.create_unix_server(partial(ToolServer, offer, calls), sock=tools)
    if (confinement := launch.get("confinement")) and confinement["network"]:
        refusals = _bound_socket(os.path.join(launch["directory"], files.REFUSALS))
        await asyncio.start_unix_server(Refusals(journal).hear, sock=refusals)
    path = os.path.join(launch["directory"], SOCKET_NAME)
    listener = _bound_socket(path)
    session.open(os.getpid(), build)
    server = await loop.create_unix_server(lambda: Link(links), sock=listener)
    on_listening()

    await stopping.wait()
    server.close()
    _remove(path)
    await session.close()
    await links.close()


def _bound_socket(path: str) -> socket.socket:
    _remove(path)
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(path) as address:
        listener.bind(address)
    os.chmod(path, 0o600)
    return listener


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def _crash(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """After a bug nothing in memory can be trusted, but a restart from the journal can."""
    loop.default_exception_handler(context)
    # Only the listener, short of descriptors, reports a socket. It tries again by itself.
    if "socket" not in context:
        os._exit(1)
