"""Running `shell` commands: scripts of the user's, such as a project's setup."""

from __future__ import annotations

import asyncio
import codecs
import os
import subprocess
from collections.abc import Callable
from typing import IO

from mjolnir.confinement.request import allowing_links
from mjolnir.protocol import Json
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.acp.agent_process import drain
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.system.processes import describe_exit

KEPT_CHARACTERS = 2**17  # Of the start of the output, and again of its end.

_READ_BYTES = 2**16
_QUOTED_LINES = 10
_QUOTED_CHARACTERS = 2000


def spawn_script(
    setup: AgentSetup, command: Json, on_exit: Callable[[], None]
) -> subprocess.Popen[bytes]:
    """With the agent's directory, variables and confinement."""
    environment, script = setup.command.environment, command["script"].replace("\r\n", "\n")
    if command.get("allow_links") and (root := setup.launch.get("checkout_root")):
        environment = allowing_links(environment, root)
    return setup.children.spawn(
        [*setup.confined, "/bin/sh", "-c", "--", script],
        {**environment, MARK_VARIABLE: setup.children.script_mark(command["command_id"])},
        setup.launch["cwd"],
        on_exit,
        one_pipe=True,
    )


class Scripts:
    def __init__(self, setup: AgentSetup, journal: Journal, on_ended: Callable[[], None]) -> None:
        self._setup = setup
        self._journal = journal
        self._on_ended = on_ended
        self._closing: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._work: set[asyncio.Task[None]] = set()
        self._running: set[str] = set()

    def catch_up(self) -> None:
        """Start the scripts that are new. Their `accepted` records must be on disk."""
        for command_id in self._journal.state.open("shell"):
            if command_id not in self._running:
                self._running.add(command_id)
                self._own(
                    asyncio.ensure_future(self._run(self._journal.index.commands[command_id]))
                )

    def abandon(self) -> None:
        """End the scripts that an earlier worker left running."""
        message = "The worker was restarted while the script ran."
        for command_id in self._journal.state.open("shell"):
            self._journal.end_command(command_id, "failed", "worker_restarted", message)
            self._own(asyncio.ensure_future(self._setup.children.end_script(command_id)))

    def stop(self) -> None:
        self._closing.set_result(None)

    async def stopped(self) -> None:
        await asyncio.gather(*self._work)

    def _own(self, task: asyncio.Task[None]) -> None:
        self._work.add(task)
        task.add_done_callback(self._work.remove)
        task.add_done_callback(asyncio.Task.result)

    async def _run(self, command: Json) -> None:
        command_id, script = command["command_id"], command["script"].replace("\r\n", "\n")
        output = _Output(self._setup, self._journal, command_id)
        output.add(f"$ {script.rstrip()}\n")
        output.forget_quote()
        try:
            failure = await self._execute(command, output)
        except (OSError, ValueError) as error:
            failure = "command_failed", self._setup.agent_log.redact(f"could not start: {error}")
        output.close()
        if failure:
            message = f"The script {failure[1]}.{output.quoted()}"
            self._journal.end_command(command_id, "failed", failure[0], message)
        else:
            self._journal.end_command(command_id)
        self._running.remove(command_id)
        self._on_ended()

    async def _execute(self, command: Json, output: _Output) -> tuple[str, str] | None:
        """Run the script to its end. Unless it succeeds, return a reason and what it did."""
        children, seconds = self._setup.children, self._setup.timeouts.script
        exited: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        process = spawn_script(self._setup, command, lambda: exited.set_result(None))
        assert process.stdout
        output.follow(process.stdout)
        endings = [exited, self._closing]
        await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if (status := process.returncode) is None:
            stopped = self._closing.done()
            await children.end_script(command["command_id"])
            if stopped:
                return "runtime_stopped", "was stopped with the session's worker"
            return "timed_out", f"was stopped after {seconds:g} s"
        if status:
            return "signaled" if status < 0 else "nonzero_exit", describe_exit(status)
        return None


class _Output:
    """A script's output: its start is recorded as it comes, and its end when it is over."""

    def __init__(self, setup: AgentSetup, journal: Journal, command_id: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._journal = journal
        self._command_id = command_id
        self._redactor = setup.agent_log.redactor()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pipe: IO[bytes] | None = None
        self._closed = False
        self._length = 0
        self._end = ""
        self._quote = ""

    def follow(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        os.set_blocking(pipe.fileno(), False)
        self._loop.add_reader(pipe, self._read)

    def add(self, text: str) -> None:
        self._keep(self._redactor.feed(text))

    def close(self) -> None:
        """The pipe stays open: closing it would kill a server left running, when it next logs."""
        drain(self._read)
        self.add(self._decoder.decode(b"", final=True))
        self._keep(self._redactor.flush())
        self._closed = True
        if (omitted := self._length - 2 * KEPT_CHARACTERS) > 0:
            self._record(f"\n[{omitted} characters omitted]\n")
        self._record(self._end)
        self._end = ""

    def forget_quote(self) -> None:
        self._quote = ""

    def quoted(self) -> str:
        lines = self._quote.strip().splitlines()[-_QUOTED_LINES:]
        return "\n".join([" Its output ends:", *lines]) if lines else ""

    def _read(self) -> bool:
        if not self._pipe:
            return False
        data: bytes | None = self._pipe.read(_READ_BYTES)
        if data == b"":
            self._loop.remove_reader(self._pipe)
            self._pipe.close()
            self._pipe = None
        elif data and not self._closed:
            self.add(self._decoder.decode(data))
        return bool(data)

    def _keep(self, text: str) -> None:
        room = max(KEPT_CHARACTERS - self._length, 0)
        self._length += len(text)
        self._record(text[:room])
        self._end = (self._end + text[room:])[-KEPT_CHARACTERS:]
        self._quote = (self._quote + text)[-_QUOTED_CHARACTERS:]

    def _record(self, text: str) -> None:
        if text:
            self._journal.append_text("terminal", self._command_id, text)
