"""What follows a task's work, as its `then` asks: each can be begun again after a crash."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from attrs import frozen

from mjolnir.concurrency import any_of
from mjolnir.model.landing import Landing
from mjolnir.model.task import Task
from mjolnir.sessions.landing.queue import LandingQueue
from mjolnir.sessions.session import Session
from mjolnir.shapes.landing import LandRequest

# Given why the task needs a person, or None once it does not.
NoteNeed = Callable[[str | None], Awaitable[None]]


class Ending(NamedTuple):
    is_done: bool
    reason: str | None = None
    output: str | None = None


class Finisher(Protocol):
    @property
    def checks(self) -> bool:
        """Whether it runs the check itself, and sends a failure back to the agent."""

    async def finish(
        self, task: Task, session: Session, check: str | None, note: NoteNeed
    ) -> Ending: ...

    async def cancel(self, task: Task, session: Session) -> Ending | None:
        """Gives the ending if it had come first."""


@frozen
class Lands:
    _queue: LandingQueue
    checks: bool = True

    async def finish(
        self, task: Task, session: Session, check: str | None, note: NoteNeed
    ) -> Ending:
        spec, records = task.spec, self._queue.records
        request = LandRequest(
            (session.id,),
            check or "true",
            spec.branch,
            rounds=spec.max_rounds,
            timeout_secs=spec.check_timeout_secs,
            command_id=f"task-{task.id}",
        )
        [landing] = await self._queue.add([session], request)
        while (now := records.unfinished.get(landing.id)) is not None:
            questions = session.snapshot.pending_elicitations
            need = now.reason if now.state == "waiting" and now.candidate else None
            await note(f"the agent asks: {questions[0].get('message', '')}" if questions else need)
            if (now, questions) == (
                records.unfinished.get(now.id),
                session.snapshot.pending_elicitations,
            ):
                await any_of(records.changed, session.changed)
        return _ending(await records.find(landing.id))

    async def cancel(self, task: Task, session: Session) -> Ending | None:
        landings = await self._queue.records.recent(session.id)
        ended = [await self._queue.cancel(each.id) for each in landings]
        return next((_ending(each) for each in ended if each.state == "landed"), None)


def _ending(landing: Landing) -> Ending:
    if landing.state == "landed" and landing.candidate:
        return Ending(True, f"it landed on {landing.branch} as {landing.candidate.commit[:8]}")
    return Ending(False, f"it did not land: {landing.reason}", landing.output)
