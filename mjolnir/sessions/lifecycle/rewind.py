"""The rewind operation: the files and the conversation, as they were at an earlier point."""

from attrs import evolve, frozen

from mjolnir.harnesses import HARNESSES
from mjolnir.model import codec
from mjolnir.model.errors import Conflict, NoRoom
from mjolnir.model.history import Point, Recall
from mjolnir.model.session import Operation
from mjolnir.protocol import Json
from mjolnir.protocol.commands import RewindCommand
from mjolnir.protocol.history import PRIVATE_HOME
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.session import Session


@frozen
class Rewind:
    """Its parameters are the `point`, and a `text` for the transcript.

    With `is_whole`, the conversation at that point has not been added to since.
    """

    _jobs: Jobs
    _workers: Workers
    _gate: GateSteps
    _starting: StartSteps

    @property
    def chain(self) -> Chain:
        starting, gate = self._starting, self._gate
        go_on = [
            evolve(gate.wake, undo=gate.reopen, undo_if_overtaken=False),
            starting.agent,
            starting.hand_over,
            Step("note-recall", "Checking what the agent remembers", self._note_recall),
            starting.open,
        ]
        go_back = Stage([gate.park, *self._steps], Lifecycle.came_up, may_refuse=True)
        return Chain([go_back, Stage(go_on, Lifecycle.came_up)], Lifecycle.came_up)

    @property
    def for_fork(self) -> list[Step]:
        """A fork that fails is thrown away, so nothing is put back."""
        return [*(evolve(step, undo=None) for step in self._steps), self._gate.wake]

    @property
    def _steps(self) -> list[Step]:
        return [
            Step("record-files", "Recording the files", self._note_start),
            Step("restore-files", "Restoring the files", self._restore, self._put_back),
            Step("switch-conversation", "Rewinding the conversation", self._switch),
        ]

    async def _note_start(self, session: Session, operation: Operation) -> Json:
        await record_files(self._workers, session)
        found = await self._run(session, "branch_tips", target=_point(operation).files)
        start = session.snapshot.conversation.point(session.cursor + 1)
        return {"start": codec.to_json(evolve(start, branches=found["branches"]))}

    async def _restore(self, session: Session, operation: Operation) -> Json:
        return await self._change(session, _start(operation), _point(operation))

    async def _put_back(self, session: Session, operation: Operation) -> None:
        """Once the conversation has been rewound, the files must stay with it."""
        await self._workers.reach(session)
        # Its answer comes after that of any command that the worker already has.
        now = await record_files(self._workers, session)
        last, start = session.snapshot.conversation.last_rewind, _start(operation)
        if last is not None and last.command_id == operation.id:
            return
        try:
            await self._change(session, _point(operation), start)
        except Conflict:
            # What refused the rewind refuses this too, and then there is nothing to put back.
            if now != start.files:
                raise

    async def _change(self, session: Session, old: Point, new: Point) -> Json:
        now = await record_files(self._workers, session)
        sides = {"now": now, "expected": old.files, "target": new.files}
        restored = await self._run(session, "restore_files", branches=new.branches or {}, **sides)
        if _have_different_homes(now, new.files):
            history = session.environment.history_directory(session.id)
            await self._jobs.run(session.environment, "restore_home", {"history": history, **sides})
        return {"notices": restored["notices"]}

    async def _switch(self, session: Session, operation: Operation) -> None:
        point, start = _point(operation), _start(operation)
        text, is_whole = operation.parameters["text"], operation.parameters.get("is_whole")
        rewind = RewindCommand(kind="rewind", point=codec.to_json(point), text=text)
        if operation.kind == "rewind":
            rewind["undo"] = codec.to_json(start)
        if point.native_id and (is_whole or _is_in_home(operation)):
            rewind["native_id"] = point.native_id
        elif point.native_id and point.message_id and _forks_at_message(session):
            # After a move only the latest conversation is there, and it may hold the message too.
            sources = list(dict.fromkeys(filter(None, (point.native_id, start.native_id))))
            rewind["native_id"] = start.native_id or point.native_id
            rewind["fork_at"] = {"native_ids": sources, "message_id": point.message_id}
        await self._workers.submit_until_accepted(session, command(rewind, operation.id))

    async def _note_recall(self, session: Session, operation: Operation) -> Json:
        state = session.snapshot.conversation.state
        recall: Recall = "summary" if state.open("brief") else "none"
        if state.prompted and session.record.harness_kind != "shell":
            recall = "home" if _is_in_home(operation) else "native"
        return {"recall": recall}

    async def _run(self, session: Session, job: str, **request: object) -> Json:
        environment = session.environment
        history = environment.history_directory(session.id)
        where = {"checkout": environment.checkout, "history": history}
        return await self._jobs.run(environment, job, where | request)


async def record_files(workers: Workers, session: Session) -> Json:
    """A snapshot of the checkout as it is now."""
    workers.attach(session)
    ending = await workers.carry_out(session, command({"kind": "record_files"}))
    if (files := session.snapshot.conversation.state.files) is None:
        refusal = NoRoom if ending.get("reason") == "disk_full" else Conflict
        raise refusal(f"the files as they are now cannot be saved: {ending.get('message')}")
    return files


def _point(operation: Operation) -> Point:
    return codec.from_json(operation.parameters["point"], Point)


def _start(operation: Operation) -> Point:
    return codec.from_json(operation.parameters["start"], Point)


def _forks_at_message(session: Session) -> bool:
    return HARNESSES[session.record.harness_kind].forks_at_message


def _is_in_home(operation: Operation) -> bool:
    """An agent whose home has not changed keeps its conversation somewhere else."""
    return _have_different_homes(_start(operation).files, _point(operation).files)


def _have_different_homes(one: Json | None, other: Json | None) -> bool:
    homes = [(files or {}).get(PRIVATE_HOME) for files in (one, other)]
    return bool(homes[0] and homes[1] and homes[0]["tree"] != homes[1]["tree"])
