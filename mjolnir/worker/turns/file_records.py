"""Recording the checkout before each prompt is sent, and after each turn."""

from __future__ import annotations

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import IO, TYPE_CHECKING, cast

from mjolnir.confinement.request import confining, harmless
from mjolnir.protocol.frames import WireError, code_of, encode
from mjolnir.protocol.history import PRIVATE_HOME, FilesSnapshot
from mjolnir.protocol.launch import Access
from mjolnir.system import worker_directory
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.checkout.history.fingerprint import TooLarge, fingerprint
from mjolnir.worker.journal.writer import Journal

if TYPE_CHECKING:
    from mjolnir.protocol.records import FilesRecorded
    from mjolnir.worker.checkout.history.recording import Recorded, RecordRequest
    from mjolnir.worker.checkout.layout import Checkout

_SECONDS = 120
_SCRIPT = "record_files"


class FileRecorder:
    """A prompt waits for a record. A turn's end does not, so no wait is delayed."""

    def __init__(self, setup: AgentSetup, journal: Journal, on_done: Callable[[], None]) -> None:
        self._setup = setup
        self._journal = journal
        self._on_done = on_done
        self._checkout = cast("Checkout | None", setup.launch.get("recorded_checkout"))
        directory = setup.launch["directory"]
        self._directory = os.path.join(directory, worker_directory.HISTORY)
        self._home = os.path.join(directory, worker_directory.HOME)
        # Where the agent's files are of no known form, its home is all that there is to go back to.
        has_own_home = setup.launch["home"] is None and setup.harness.storage is None
        self._with_home = has_own_home and not setup.is_shell
        self._running: asyncio.Task[None] | None = None
        self._too_large: set[tuple[str, ...]] = set()
        self._fingerprints: tuple[int | None, int | None] = (None, None)
        self._repositories: FilesSnapshot = {}
        self._is_fresh = False
        self._last_error: str | None = None

    def is_current(self) -> bool:
        """Whether the last record shows the files as they are."""
        if self._checkout is None or self._is_fresh:
            return True
        if self._running or None in self._fingerprints:
            return False
        return self._fingerprints == self._look()

    def note_if_unchanged(self) -> None:
        """For a turn that has just ended, so that it needs no write of its own."""
        if (turn := self._journal.state.unrecorded_turn) and self.is_current():
            self._journal.append({"type": "files_recorded", "turn": turn})

    def catch_up(self) -> None:
        state = self._journal.state
        if state.unrecorded_turn or state.open("record_files"):
            self.start()

    def start(self) -> None:
        if self._running is None and self._checkout:
            self._running = asyncio.ensure_future(self._record(self._checkout))
            self._running.add_done_callback(asyncio.Task.result)

    async def stopped(self) -> None:
        if self._running:
            await self._running

    async def _record(self, checkout: Checkout) -> None:
        journal, began, looked = self._journal, self._journal.state, self._look()
        is_unchanged = looked[0] is not None and looked[0] == self._fingerprints[0]
        request: RecordRequest = {
            "directory": self._directory,
            "checkout": checkout,
            "with_home": self._with_home,
            "since": began.files if began.unrecorded_turn else None,
            "unchanged": self._repositories if is_unchanged else {},
        }
        record: FilesRecorded = {"type": "files_recorded", "turn": began.unrecorded_turn}
        reason = None
        try:
            recorded = await self._take(request)
            record["files"], record["changed"] = recorded["files"], recorded["changed"]
            self._repositories = {k: v for k, v in recorded["files"].items() if k != PRIVATE_HOME}
            self._fingerprints, error = looked, None
        except Exception as failure:
            # Prompts wait for the record, so no fault in it may go unanswered.
            record["files"], self._fingerprints = None, (None, None)
            error = self._setup.agent_log.redact(str(failure))
            if isinstance(failure, (WireError, OSError)) and code_of(failure) == "full":
                reason = "disk_full"
        if began.unrecorded_turn or record["files"] != journal.state.files:
            journal.append(record)
        if error and error != self._last_error:
            text = f"The files were not recorded, so this point cannot be rewound to: {error}."
            journal.append({"type": "notice", "text": text})
        self._last_error = error
        for command_id in began.open("record_files"):
            journal.end_command(command_id, "failed" if error else "succeeded", reason, error)
        # A command that came or went meanwhile may have followed a change to the files.
        self._running, self._is_fresh = None, journal.state.commands is began.commands
        self._on_done()
        self._is_fresh = False

    async def _take(self, request: RecordRequest) -> Recorded:
        children = self._setup.children
        mark = {MARK_VARIABLE: children.script_mark(_SCRIPT)}
        confinement = self._setup.launch.get("confinement")
        take = self._in_sandbox if confinement and confinement["network"] else _here
        taking = asyncio.ensure_future(children.in_thread(partial(take, request, mark)))
        if not (await asyncio.wait([taking], timeout=_SECONDS))[0]:
            await children.end_script(_SCRIPT)
        return await taking

    def _in_sandbox(self, request: RecordRequest, mark: dict[str, str]) -> Recorded:
        """The agent could point its repository at the files that are hidden from it."""
        os.makedirs(self._directory, exist_ok=True)
        own: dict[str, Access] = {self._directory: "write", self._home: "read"}
        prefix, added = confining(self._setup.launch["confinement"], sys.argv[0], own)
        argv = [*prefix, sys.executable, "-I", "-S", os.path.abspath(sys.argv[0]), "record_files"]
        environment, pipe = {**harmless(os.environ), **added, **mark}, subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=environment, cwd="/") as job:
            # Its input stays open, since a job takes the end of that for being abandoned.
            stdin, stdout = cast("tuple[IO[bytes], ...]", (job.stdin, job.stdout))
            stdin.write(encode(dict(request)))
            stdin.flush()
            ending = json.loads(stdout.read().rstrip().rpartition(b"\n")[2])
        if "error" in ending:
            raise WireError(**ending["error"])
        return cast("Recorded", ending["result"])

    def _look(self) -> tuple[int | None, int | None]:
        """The fingerprints of the repositories, and of the home."""
        assert self._checkout is not None
        repositories = [each["path"] for each in self._checkout["repositories"]]
        return self._fingerprint(*repositories), self._fingerprint(*[self._home] * self._with_home)

    def _fingerprint(self, *directories: str) -> int | None:
        try:
            if directories not in self._too_large:
                return fingerprint(directories)
        except TooLarge:
            self._too_large.add(directories)
        return None


def _here(request: RecordRequest, mark: dict[str, str]) -> Recorded:
    from mjolnir.worker.checkout.history.recording import record

    return record(request, mark)
