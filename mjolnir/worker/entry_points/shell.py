"""The built-in ACP agent: each prompt is a shell command, and its output is the reply."""

from __future__ import annotations

import codecs
import fcntl
import json
import os
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from mjolnir.protocol import Json
from mjolnir.protocol.frames import encode

_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602
_INTERNAL_ERROR = -32603

_READ_BYTES = 2**16
_TITLE_LENGTH = 200
_GRACE_SECONDS = 2
# Linux refuses an argument of 128 KiB.
_LONGEST_ARGUMENT = 100_000


class ShellCommand:
    """A shell and its process group."""

    def __init__(self, script: str, cwd: str, prefix: Sequence[str] = ()) -> None:
        self.cancelled = False
        self._script_file = None
        source = script.encode(errors="replace")
        if b"\0" in source:
            raise ValueError("a command cannot hold a NUL character")
        if len(source) > _LONGEST_ARGUMENT:
            self._script_file = tempfile.NamedTemporaryFile(prefix="mj-")  # noqa: SIM115
            self._script_file.write(source)
            self._script_file.flush()
        arguments = [self._script_file.name] if self._script_file else [b"-c", b"--", source]
        self._output, write_end = os.pipe()
        try:
            self._process = subprocess.Popen(
                [*prefix, "/bin/sh", *arguments],
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=write_end,
                stderr=write_end,
                start_new_session=True,
            )
        except OSError:
            os.close(self._output)
            raise
        finally:
            os.close(write_end)

    def follow(self, emit: Callable[[str], None]) -> int:
        """Pass on the output until the shell exits, and return its status."""
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        exited, announce_exit = os.pipe()
        _in_background(lambda: self._wait(announce_exit))
        ready = select.poll()
        ready.register(self._output, select.POLLIN)
        ready.register(exited, select.POLLIN)
        while exited not in dict(ready.poll()):
            if data := os.read(self._output, _READ_BYTES):
                emit(decode(data))
            else:
                ready.unregister(self._output)
        os.close(exited)
        # A background child may hold the pipe open, so take only what is in it now.
        (waiting,) = struct.unpack("i", fcntl.ioctl(self._output, termios.FIONREAD, bytes(4)))
        emit(decode(os.read(self._output, waiting) if waiting else b"", True))
        _in_background(self._discard_later_output)
        if self.cancelled:
            self._signal(signal.SIGKILL)
        return self._process.returncode

    def cancel(self) -> None:
        self.cancelled = True
        self._signal(signal.SIGTERM)
        _in_background(self._kill_after_grace)

    def _wait(self, announce_exit: int) -> None:
        self._process.wait()
        if self._script_file is not None:
            self._script_file.close()
        os.close(announce_exit)

    def _kill_after_grace(self) -> None:
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._signal(signal.SIGKILL)

    def _discard_later_output(self) -> None:
        """Closing the pipe would kill a server left running, the next time that it logged."""
        while os.read(self._output, _READ_BYTES):
            pass
        os.close(self._output)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)


class ShellAgent:
    def __init__(self) -> None:
        self._directories: dict[str, str] = {}
        self._running: dict[str, tuple[ShellCommand, threading.Thread]] = {}
        self._sending = threading.Lock()

    def receive(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if method == "session/cancel":
            if running := self._running.get(params.get("sessionId", "")):
                running[0].cancel()
        elif method is not None and "id" in message:
            try:
                self._answer(message["id"], method, params)
            except (KeyError, TypeError) as error:
                self._fail(message["id"], _INVALID_PARAMS, f"invalid {method} request: {error!r}")

    def stop(self) -> None:
        for command, turn in list(self._running.values()):
            command.cancel()
            turn.join(2 * _GRACE_SECONDS)

    def _answer(self, request_id: object, method: str, params: Json) -> None:
        if method == "initialize":
            result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            self._send(id=request_id, result={**result, "authMethods": []})
        elif method == "session/new":
            session_id = os.urandom(16).hex()
            self._directories[session_id] = params["cwd"]
            self._send(id=request_id, result={"sessionId": session_id})
        elif method == "session/load":
            # Commands share nothing but the directory, so there is no history to bring back.
            self._directories[params["sessionId"]] = params["cwd"]
            self._send(id=request_id, result={})
        elif method == "session/prompt":
            script = "\n".join(part["text"] for part in params["prompt"] if part["type"] == "text")
            self._start(request_id, params["sessionId"], script.replace("\r\n", "\n"))
        else:
            self._fail(request_id, _METHOD_NOT_FOUND, f"the shell agent has no method {method}")

    def _start(self, request_id: object, session_id: str, script: str) -> None:
        if session_id in self._running:
            self._fail(request_id, _INVALID_PARAMS, "a command is already running")
            return
        try:
            command = ShellCommand(script, self._directories[session_id])
        except (OSError, ValueError) as error:
            self._fail(request_id, _INTERNAL_ERROR, f"the command could not be started: {error}")
            return
        arguments = (request_id, session_id, script, command)
        turn = threading.Thread(target=self._turn, args=arguments, daemon=True)
        self._running[session_id] = (command, turn)
        turn.start()

    def _turn(
        self, request_id: object, session_id: str, script: str, command: ShellCommand
    ) -> None:
        def update(kind: str, /, **fields: object) -> None:
            params = {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}
            self._send(method="session/update", params=params)

        def emit(text: str) -> None:
            if text:
                update("agent_message_chunk", content={"type": "text", "text": text})

        call = os.urandom(8).hex()
        title = script.strip().partition("\n")[0][:_TITLE_LENGTH]
        details = {"title": title, "kind": "execute", "rawInput": {"command": script}}
        update("tool_call", toolCallId=call, status="in_progress", **details)
        status = command.follow(emit)
        update("tool_call_update", toolCallId=call, status="failed" if status else "completed")
        del self._running[session_id]
        if command.cancelled:
            self._send(id=request_id, result={"stopReason": "cancelled"})
        elif status == 0:
            self._send(id=request_id, result={"stopReason": "end_turn"})
        else:
            self._fail(request_id, _INTERNAL_ERROR, _describe(status))

    def _fail(self, request_id: object, code: int, message: str) -> None:
        self._send(id=request_id, error={"code": code, "message": message})

    def _send(self, **message: object) -> None:
        frame = memoryview(encode({"jsonrpc": "2.0", **message}))
        # A client that has gone has closed our input too, which ends the command.
        with self._sending, suppress(BrokenPipeError):
            while frame:
                frame = frame[os.write(sys.stdout.fileno(), frame) :]


def _describe(status: int) -> str:
    if status > 0:
        return f"the command exited with status {status}"
    return f"the command was killed by signal {-status} ({signal.strsignal(-status)})"


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _crash(failure: threading.ExceptHookArgs) -> None:
    """A turn whose thread has died would never end. An agent that dies fails it."""
    print(f"the shell agent failed: {failure.exc_value!r}", file=sys.stderr, flush=True)
    os._exit(1)


def main() -> None:
    threading.excepthook = _crash
    agent = ShellAgent()
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        for line in sys.stdin.buffer:
            agent.receive(json.loads(line))
    finally:
        agent.stop()
