"""Running a project's named commands, such as a development server, beside the agent."""

from __future__ import annotations

import asyncio
import codecs
import os
from typing import IO

from mjolnir.protocol import Json
from mjolnir.protocol.outcomes import CommandOutcome
from mjolnir.worker.acp.agent_process import drain
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.system.processes import describe_exit
from mjolnir.worker.tools.scripts import spawn_script

_KEPT_CHARACTERS = 2**16
_READ_BYTES = 2**16


class RunCommands:
    """Their output stays out of the journal, which a server's log would fill."""

    def __init__(self, setup: AgentSetup, journal: Journal) -> None:
        self._setup = setup
        self._journal = journal
        self._stopping: dict[str, asyncio.Event] = {}
        self._work: set[asyncio.Task[None]] = set()
        self._outputs: dict[str, _Output] = {}

    def catch_up(self) -> None:
        """Start those that are new, and end those that have been released."""
        wanted = self._journal.state.open("run")
        for command_id in wanted:
            if command_id not in self._stopping:
                self._stopping[command_id] = asyncio.Event()
                task = asyncio.ensure_future(self._run(self._journal.index.commands[command_id]))
                self._work.add(task)
                task.add_done_callback(self._work.remove)
                task.add_done_callback(asyncio.Task.result)
        for command_id, stopping in self._stopping.items():
            if command_id not in wanted:
                stopping.set()

    def abandon(self) -> None:
        """End those that an earlier worker left running."""
        for command_id in self._journal.state.open("run"):
            self._end(command_id, "cancelled", "worker_restarted", "was stopped with its worker")
            ending = asyncio.ensure_future(self._setup.children.end_script(command_id))
            self._work.add(ending)
            ending.add_done_callback(self._work.remove)

    async def close(self) -> None:
        for stopping in self._stopping.values():
            stopping.set()
        await asyncio.gather(*self._work)

    def output(self, name: str) -> str | None:
        """The end of what it printed when it last ran."""
        return self._outputs[name].text if name in self._outputs else None

    async def _run(self, command: Json) -> None:
        command_id = command["command_id"]
        stopping = self._stopping[command_id]
        output = self._outputs[command["purpose"]] = _Output(self._setup)
        try:
            process = spawn_script(self._setup, command, stopping.set)
        except (OSError, ValueError) as error:
            output.text = f"[It could not start: {error}]\n"
            self._end(command_id, "failed", "command_failed", f"could not start: {error}")
        else:
            assert process.stdout
            output.follow(process.stdout)
            await stopping.wait()
            status = process.returncode
            await self._setup.children.end_script(command_id)
            ending = "was stopped" if status is None else describe_exit(status)
            output.close(f"[It {ending}.]\n")
            if status is None:
                self._end(command_id, "cancelled", "runtime_stopped", ending)
            elif status:
                self._end(
                    command_id, "failed", "signaled" if status < 0 else "nonzero_exit", ending
                )
            elif command_id in self._journal.state.commands:
                self._journal.end_command(command_id)
        del self._stopping[command_id]

    def _end(self, command_id: str, outcome: CommandOutcome, reason: str, ending: str) -> None:
        if command := self._journal.state.commands.get(command_id):
            message = f"The command {command.purpose} {ending}."
            self._journal.end_command(command_id, outcome, reason, message)
            if outcome == "failed":
                self._journal.append({"type": "notice", "text": message})


class _Output:
    def __init__(self, setup: AgentSetup) -> None:
        self._loop = asyncio.get_running_loop()
        self._redactor = setup.agent_log.redactor()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pipe: IO[bytes] | None = None
        self.text = ""

    def follow(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        os.set_blocking(pipe.fileno(), False)
        self._loop.add_reader(pipe, self._read)

    def close(self, ending: str) -> None:
        drain(self._read)
        self._hang_up()
        self.text = f"{self.text}{self._redactor.flush()}".rstrip("\n") + f"\n{ending}"

    def _read(self) -> bool:
        data: bytes | None = self._pipe.read(_READ_BYTES) if self._pipe else None
        if data == b"":
            self._hang_up()
        elif data:
            self.text += self._redactor.feed(self._decoder.decode(data))
            self.text = self.text[-_KEPT_CHARACTERS:]
        return bool(data)

    def _hang_up(self) -> None:
        if self._pipe:
            self._loop.remove_reader(self._pipe)
            self._pipe.close()
            self._pipe = None
