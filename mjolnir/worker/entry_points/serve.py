"""The worker's process. The `start` job sends it a launch, and reads back one line."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError, code_of, encode
from mjolnir.protocol.launch import Launch
from mjolnir.system import libc, worker_directory
from mjolnir.system.unix_socket import socket_address
from mjolnir.system.worker_directory import SOCKET_NAME
from mjolnir.worker.acp.agent_setup import agent_setup
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.link import DaemonLink, DaemonLinks
from mjolnir.worker.session import WorkerSession
from mjolnir.worker.tools.calls import ToolCalls
from mjolnir.worker.tools.mcp_server import McpServer
from mjolnir.worker.tools.refused_hosts import RefusedHosts


def main() -> None:
    os.umask(0o077)
    libc.hold_little_memory()
    handover = json.loads(sys.stdin.buffer.read())
    try:
        worker_directory.write_pid(handover["lock"])
        asyncio.run(run(handover["launch"], sys.argv[0], lambda: _report({"pid": os.getpid()})))
    except (WireError, OSError) as error:
        refusal = WireError(code_of(error), f"The worker could not start. {error}")
        _report({"error": refusal.to_json()})
        raise


def _report(frame: Json) -> None:
    """Answer the job, if it is still there, and let go of its pipes."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), encode(frame))
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdin.fileno())
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


async def run(launch: Launch, archive: str, on_listening: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    loop.add_signal_handler(signal.SIGINT, stopping.set)
    # A handler, since the agent would inherit SIG_IGN.
    loop.add_signal_handler(signal.SIGHUP, lambda: None)
    loop.set_exception_handler(_crash)

    setup = agent_setup(launch, archive)
    journal = Journal(os.path.join(launch["directory"], worker_directory.JOURNAL), launch["seed"])
    if journal.state.epoch > launch["epoch"]:
        raise WireError("stale", f"The session has moved on to epoch {journal.state.epoch}.")
    build = os.path.basename(archive)
    session = WorkerSession(setup, journal)
    calls = ToolCalls(journal)
    links = DaemonLinks(session, journal, calls, setup, archive)
    for offer in launch.get("tool_servers", ()):
        tools = _bound_socket(worker_directory.tool_socket(launch["directory"], offer["name"]))
        await loop.create_unix_server(partial(McpServer, offer, calls), sock=tools)
    if (confinement := launch.get("confinement")) and confinement["network"]:
        refusals = _bound_socket(os.path.join(launch["directory"], worker_directory.REFUSALS))
        await asyncio.start_unix_server(RefusedHosts(journal).record_refusal, sock=refusals)
    path = os.path.join(launch["directory"], SOCKET_NAME)
    listener = _bound_socket(path)
    session.open(os.getpid(), build)
    server = await loop.create_unix_server(lambda: DaemonLink(links), sock=listener)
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
