"""Steps that bring up a worker and its agent, and make them ready for a prompt."""

from contextlib import suppress
from sqlite3 import Connection

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms, within
from mjolnir.model.attachments import attaching
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Conflict, Failed
from mjolnir.model.events import session_fault
from mjolnir.model.handoff import handoff
from mjolnir.model.history import remembered
from mjolnir.model.lost_work import describe_loss, for_the_agent
from mjolnir.model.session import LostWork, Operation
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.lifecycle.chain import Step
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import latest
from mjolnir.store.conversations import has_command, prompts_run_after
from mjolnir.store.database import Database
from mjolnir.store.transcript import newest_first, prompts_after
from mjolnir.store.unsent import keep_commands, keep_unsent

# The parameter of an operation that says why its setup command failed.
SETUP_FAILURE = "setup_failure"

# The worker has shorter deadlines of its own. This one is for a worker that never reports.
_START_SECONDS = 600
_SMALLEST_CONTEXT_BYTES = 32768


class StartSteps:
    def __init__(
        self, clock: IReactorTime, database: Database, workers: Workers, gate: GateSteps
    ) -> None:
        self._clock = clock
        self._database = database
        self._workers = workers
        self._gate = gate
        self.worker = Step("start-worker", "Starting the worker", self._start_worker)
        self.held_worker = Step("start-worker", "Starting the worker", self._start_held_worker)
        self.parked_worker = Step("start-worker", "Starting the worker", self._start_parked_worker)
        self.agent = Step("start-agent", "Starting the agent", self._await_agent)
        self.settings = Step("configure", "Choosing the model", self._configure, self._withdraw)
        self.hand_over = Step("hand-over", "Handing over the conversation", self._hand_over)
        self.open = Step("open", "Letting the agent go on", gate.open)
        self.queue = Step(
            "settle-queue", "Settling the queue", self._settle, gate.reopen, undo_if_overtaken=False
        )
        self.loss = evolve(
            self.queue, name="tell-loss", progress="Checking for lost work", do=self._tell_loss
        )
        self.first_prompt = Step("first-prompt", "Sending the first prompt", self._first_prompt)

    async def _start_worker(self, session: Session, operation: Operation) -> None:
        await self._workers.start(session, progress=session.report)

    async def _start_held_worker(self, session: Session, operation: Operation) -> None:
        await self._workers.start(session, self._gate.hand_over(session, operation), session.report)

    async def _start_parked_worker(self, session: Session, operation: Operation) -> None:
        await self._workers.start(session, [self._gate.parking(operation)], session.report)

    async def _await_agent(self, session: Session, operation: Operation) -> None:
        self._workers.attach(session)
        try:
            await within(_START_SECONDS, self._clock, session.until(_has_reported))
        except TimeoutError:
            why = session.snapshot.relay_detail or "its worker said nothing of it"
            raise Failed(f"the agent did not start within {_START_SECONDS} s: {why}") from None
        state = session.snapshot.conversation.state
        if state.agent == "failed":
            raise Failed(state.agent_error or "the agent could not be started")

    async def _configure(self, session: Session, operation: Operation) -> None:
        """The model comes first, since it decides which efforts there are."""
        self._workers.attach(session)
        for key in ("model", "effort"):
            if value := operation.parameters.get(key):
                change = command(
                    {"kind": "set_config", "key": key, "value": value}, f"{operation.id}-{key}"
                )
                ending = await self._workers.carry_out(session, change)
                if ending["outcome"] != "succeeded":
                    raise Failed(f"the {key} could not be set to {value!r}: {ending['message']}")

    async def _withdraw(self, session: Session, operation: Operation) -> None:
        """A first prompt is never sent with settings other than those that it came with."""
        self._workers.attach(session)
        if session.record.first_prompt is None:
            return
        reason = f"The session did not start as asked: {operation.failure}"
        unsent = session.record.first_prompt_as_unsent(reason)

        def keep(db: Connection) -> None:
            if not has_command(db, session.id, unsent.id):
                keep_unsent(db, session.id, unsent)

        await session.commit_unsent(keep, first_prompt=None)

    async def _hand_over(self, session: Session, operation: Operation) -> None:
        """An agent that could not load the conversation gets an account of it instead."""
        self._workers.attach(session)
        await session.until(lambda now: now.is_attached)
        conversation = session.snapshot.conversation
        is_briefed = any(each.kind == "brief" for each in conversation.state.commands.values())
        if conversation.state.prompted or is_briefed or session.record.harness_kind == "shell":
            return
        limit = operation.parameters.get("context_window_bytes", _SMALLEST_CONTEXT_BYTES)
        if text := await self._database.read(_account, session.id, conversation, limit):
            await self._workers.submit_until_accepted(
                session, command({"kind": "brief", "text": text})
            )

    async def _tell_loss(self, session: Session, operation: Operation) -> None:
        """Queued prompts go on only if the work that they follow is all there."""
        self._workers.attach(session)
        await session.until(lambda now: now.is_attached)
        checkpoint, known = latest(session), session.record.lost_work
        lost = await self._database.read(prompts_run_after, session.id, checkpoint.frontier)
        is_untold = known is not None and known.message is None
        if not (lost or is_untold):
            return
        cause = known.cause if known and is_untold else None
        message = describe_loss(cause, checkpoint.created_at_ms, lost)
        conversation = session.snapshot.conversation
        if lost:
            reason = "It was queued behind work that has been lost."
            queue = conversation.state.queue
            await session.commit_unsent(lambda db: keep_commands(db, session.id, queue, reason))
            await self._workers.submit_until_accepted(
                session, command({"kind": "clear_queue"}, f"{operation.id}-lost")
            )
        mail_id = f"{operation.id}-loss"
        if session.record.harness_kind != "shell" and mail_id not in conversation.state.commands:
            # A full mailbox must not keep the session from coming back.
            with suppress(Conflict):
                mail = command({"kind": "mail", "text": for_the_agent(message)}, mail_id)
                await self._workers.submit_until_accepted(session, mail)
        told = session_fault(now_ms(self._clock), "runtime_unavailable", message, operation.id)
        loss = LostWork(cause, message, conversation.turn_count)
        # A rescue that has lost turns ends in a failure, which has an event of its own.
        is_reported = lost and operation.kind == "rescue"
        await session.commit(events=[] if is_reported else [told], lost_work=loss)

    async def _settle(self, session: Session, operation: Operation) -> None:
        if operation.parameters.get("queue") == "discard":
            discard = command({"kind": "clear_queue"}, f"{operation.id}-discard")
            await self._workers.submit_until_accepted(session, discard)

    async def _first_prompt(self, session: Session, operation: Operation) -> None:
        self._workers.attach(session)
        if brief := operation.parameters.get("brief"):
            await self._workers.submit_until_accepted(
                session, command({"kind": "brief", "text": brief}, f"brief-{session.id}")
            )
        if (text := session.record.first_prompt) is None or SETUP_FAILURE in operation.parameters:
            return
        prompt = command({"kind": "prompt", "text": text}, session.record.first_prompt_id)
        prompt |= attaching(session.record.first_attachments)
        await self._workers.submit_until_accepted(session, prompt)
        if session.record.first_prompt is None:
            # It was withdrawn while it was on its way.
            await self._workers.submit_until_accepted(session, command({"kind": "interrupt"}))
        await session.commit(first_prompt=None)


def _account(
    db: Connection, session_id: str, conversation: Conversation, limit_bytes: int
) -> str | None:
    abandoned = conversation.abandoned
    first = next(
        remembered(prompts_after(db, session_id, conversation.cleared_at), abandoned), None
    )
    items = remembered(newest_first(db, session_id), abandoned)
    return handoff(first, items, limit_bytes) if first else None


def _has_reported(session: Snapshot) -> bool:
    state = session.conversation.state
    is_current = session.is_attached and state.epoch == session.record.epoch
    return is_current and state.agent in ("ready", "failed")
