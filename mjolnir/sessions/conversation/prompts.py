"""Sending prompts, mail and interrupts to a session's worker."""

import math
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.attachments import AttachedFile, attaching, described, require_reader
from mjolnir.model.errors import Conflict, Invalid, Unavailable
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.protocol.commands import PromptCommand
from mjolnir.sessions.environments.attachments import Attachments
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.stopwatch import Stopwatch
from mjolnir.store.conversations import accepted_ordinal, has_command
from mjolnir.store.database import Database

HOLD_SECONDS = 60
# A worker that has only just attached is given a moment to answer.
_LEAST_SECONDS = 1
_ATTACH_SECONDS = 600

_START_SECONDS = 5


class Prompts:
    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        workers: Workers,
        runner: Runner,
        attachments: Attachments,
    ) -> None:
        self._clock = clock
        self._database = database
        self._workers = workers
        self._runner = runner
        self._attachments = attachments
        self._interrupts = WeakKeyDictionary[Session, int]()

    async def send(
        self,
        session: Session,
        text: str,
        command_id: str | None,
        *,
        files: Sequence[AttachedFile] = (),
        queue: bool = False,
        seconds: float = math.inf,
    ) -> int:
        """The prompt's turn id, once it is on its worker's disk. That may take `seconds`."""
        is_away = session.snapshot.is_in_terminal
        if is_away and not (command_id and await self.has_accepted(session, command_id)):
            raise Conflict("this session was handed to a terminal; restart it to take it back")
        if text.strip() == "/clear":
            if files:
                raise Invalid("/clear takes no attachments")
            submitted = command({"kind": "clear"}, command_id)
        else:
            submitted = command({"kind": "prompt", "text": text, "queue": queue}, command_id)
        ordinal = await self.submit(session, submitted, seconds, files)
        await session.clear_error()
        await self._let_it_start(session, submitted["command_id"], seconds)
        return ordinal

    async def _let_it_start(self, session: Session, command_id: str, seconds: float) -> None:
        """Or the session would seem idle while its files are recorded before the turn."""

        def has_moved_on(now: Snapshot) -> bool:
            return not now.is_attached or now.conversation.state.starting != command_id

        if not has_moved_on(session.snapshot):
            with suppress(TimeoutError, Unavailable):
                await within(min(seconds, _START_SECONDS), self._clock, session.until(has_moved_on))

    async def mail(
        self,
        session: Session,
        command_id: str,
        text: str,
        *,
        wake: bool,
        files: Sequence[AttachedFile] = (),
    ) -> None:
        mail = command({"kind": "mail", "text": text, "wake": wake}, command_id)
        await self.submit(session, mail, files=files)

    async def remind(
        self, session: Session, command_id: str, text: str, purpose: str | None = None
    ) -> None:
        """A prompt of Mjolnir's own, which is no sign that the user is there."""
        reminder: PromptCommand = {"kind": "prompt", "text": text, "queue": True, "routine": True}
        if purpose:
            reminder["purpose"] = purpose
        await self.submit(session, command(reminder, command_id))

    async def has_accepted(self, session: Session, command_id: str) -> bool:
        return await self._database.read(has_command, session.id, command_id)

    async def interrupt(self, session: Session, turn_id: int | None = None) -> None:
        """Given a turn, only that is cancelled, and nothing is once it has ended."""
        phase = session.record.phase
        if not (phase.is_live or phase.is_starting):
            raise Conflict(f"this session is {session.snapshot.lifecycle}, so it has no turn")
        if turn_id is not None:
            if target := session.snapshot.conversation.command_of(turn_id):
                await self._workers.submit(
                    session, command({"kind": "interrupt", "target": target})
                )
            return
        self._interrupts[session] = self._interrupts.get(session, 0) + 1
        session.changed.notify()
        if session.record.first_prompt is not None:
            await session.commit(first_prompt=None)
        if session.record.phase.is_live or session.snapshot.conversation.state.turn:
            await self._workers.submit(session, command({"kind": "interrupt"}))

    async def submit(
        self,
        session: Session,
        submitted: Json,
        seconds: float = math.inf,
        files: Sequence[AttachedFile] = (),
    ) -> int:
        """The command's ordinal. `files` become its attachments."""
        require_reader(session.record.harness_kind, files)
        submitted = submitted | attaching(described(files))
        watch = Stopwatch(self._clock)
        if not session.snapshot.takes_prompts:
            interrupts = self._interrupts.get(session, 0)
            if ordinal := await self._database.read(accepted_ordinal, session.id, submitted):
                return ordinal
            await self._hold(session, interrupts, min(seconds, HOLD_SECONDS))
        if files and not await self.has_accepted(session, submitted["command_id"]):
            await self._attach(session, files, seconds - watch.elapsed)
        left = max(seconds - watch.elapsed, _LEAST_SECONDS)
        return await self._workers.submit(session, submitted, left)

    async def _attach(self, session: Session, files: Sequence[AttachedFile], left: float) -> None:
        if self._workers.is_outdated(session.id):
            raise Conflict(
                "this session's worker is of another version of Mjolnir, which may drop "
                "attachments. It is replaced once the session is idle; send them then"
            )
        await self._attachments.keep(session, files)
        seconds = min(max(left, _LEAST_SECONDS), _ATTACH_SECONDS)
        sending = self._attachments.send(session, [each.attachment for each in files])
        try:
            await within(seconds, self._clock, sending)
        except TimeoutError:
            raise Unavailable(
                f"the attachments did not reach the target in {seconds:.0f} s; nothing was sent"
            ) from None

    async def _hold(self, session: Session, interrupts: int, seconds: float) -> None:
        """Keep a prompt, unacknowledged, while the session's worker is on its way."""

        def is_ready(now: Snapshot) -> bool:
            if self._interrupts.get(session, 0) != interrupts:
                raise Conflict("the prompt was withdrawn by an interrupt before it was accepted")
            if not now.record.phase.can_be_prompted:
                can_resume = now.record.phase is Phase.SUSPENDED and not now.record.helper
                advice = "; resume it first" if can_resume else ""
                why = f": {now.error}" if now.error else advice
                raise Conflict(f"this session is {now.lifecycle} and cannot take a prompt{why}")
            if now.record.error and now.conversation.setup_error:
                raise Conflict(f"the prompt was not accepted, since {now.record.error}")
            return now.takes_prompts or now.record.phase is Phase.PARKED

        async def hold() -> None:
            await session.until(is_ready)
            while session.record.phase is Phase.PARKED:
                await self._runner.request(session, Lifecycle.wake)
                await session.until(is_ready)

        try:
            await within(seconds, self._clock, hold())
        except TimeoutError:
            now = session.snapshot
            why = now.progress or now.relay_detail or "its worker is not attached"
            raise Conflict(
                f"this session could not take the prompt within {seconds:g} s: {why}"
            ) from None
