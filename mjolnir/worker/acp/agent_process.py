"""An agent's process and its three pipes."""

from __future__ import annotations

import asyncio
import codecs
import os
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from mjolnir.worker.acp.agent_command import AgentCommand
from mjolnir.worker.acp.agent_log import AgentLog
from mjolnir.worker.system.children import Children
from mjolnir.worker.system.processes import describe_exit

_READ_BYTES = 2**16
# Codex takes two seconds to leave once its input is closed.
_EXIT_SECONDS = 3.0
# Enough reads to empty the largest pipe, without following a writer that never stops.
_DRAIN_READS = 16


class AgentProcess:
    def __init__(
        self,
        children: Children,
        command: AgentCommand,
        cwd: str,
        agent_log: AgentLog,
        on_output: Callable[[bytes], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._children = children
        self._agent_log = agent_log
        self._on_output = on_output
        self._unsent = bytearray()
        self._stderr_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._exited: asyncio.Future[None] = self._loop.create_future()
        # Done once it has exited or closed its output, and all that it wrote has been read.
        self.gone: asyncio.Future[None] = self._loop.create_future()

        self._process = process = children.spawn(*command, cwd, self._on_exit)
        self.pid = process.pid
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._stdin, self._stdout, self._stderr = process.stdin, process.stdout, process.stderr
        for pipe in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(pipe.fileno(), False)
        self._loop.add_reader(self._stderr, self._read_stderr)
        self.resume_reading()

    def write(self, data: bytes) -> None:
        if not self._stdin.closed:
            self._unsent += data
            self._send()

    def pause_reading(self) -> None:
        if not self._stdout.closed:
            self._loop.remove_reader(self._stdout)

    def resume_reading(self) -> None:
        if not self._stdout.closed:
            self._loop.add_reader(self._stdout, self._read_stdout)

    def drain_stderr(self) -> None:
        """Catch up, since nothing orders one pipe against another."""
        drain(self._read_stderr)

    async def stop(self, patient: bool) -> str:
        """End it and its descendants, and say how it went: "exited with status 3"."""
        self._children.note_descendants(self._process.pid)
        self._close(self._stdin)
        await asyncio.wait([self._exited], timeout=_EXIT_SECONDS if patient else 0)
        status = self._process.returncode
        await self._children.end_all()
        self.drain_stderr()
        self._agent_log.stderr_closed()
        self._close(self._stdout)
        self._close(self._stderr)
        return "closed its output" if status is None else describe_exit(status)

    def _send(self) -> None:
        try:
            with suppress(BlockingIOError):
                del self._unsent[: os.write(self._stdin.fileno(), self._unsent)]
        except BrokenPipeError:
            self._close(self._stdin)
            self._lost()
            return
        if self._unsent:
            self._loop.add_writer(self._stdin, self._send)
        else:
            self._loop.remove_writer(self._stdin.fileno())

    def _read_stdout(self) -> bool:
        data = self._read(self._stdout)
        if data == b"":
            self._lost()
            self._on_output(b"\n")
        elif data:
            self._on_output(data)
        return bool(data)

    def _read_stderr(self) -> bool:
        data = self._read(self._stderr)
        if data:
            self._agent_log.stderr(self._stderr_decoder.decode(data))
        return bool(data)

    def _read(self, pipe: IO[bytes]) -> bytes | None:
        """What is there: None for nothing, and no bytes, once, at the end."""
        data: bytes | None = None if pipe.closed else pipe.read(_READ_BYTES)
        if data == b"":
            self._close(pipe)
        return data

    def _on_exit(self) -> None:
        self._exited.set_result(None)
        self._lost()
        # A child that holds the pipe open would keep its end from ever being read.
        drain(self._read_stdout)

    def _lost(self) -> None:
        if not self.gone.done():
            self.gone.set_result(None)

    def _close(self, pipe: IO[bytes]) -> None:
        if not pipe.closed:
            self._loop.remove_reader(pipe)
            self._loop.remove_writer(pipe)
            pipe.close()


def drain(read: Callable[[], bool]) -> None:
    for _ in range(_DRAIN_READS):
        if not read():
            return
