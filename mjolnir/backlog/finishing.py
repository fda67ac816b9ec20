"""What follows a task's work, as its `then` asks: each can be begun again after a crash."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from attrs import frozen
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.backlog.records import TaskRecords
from mjolnir.concurrency import any_of
from mjolnir.forges.pull_requests import PullRequests
from mjolnir.model.errors import Refusal
from mjolnir.model.landing import Landing
from mjolnir.model.pull_request import PullRequest
from mjolnir.model.task import Task
from mjolnir.sessions.landing.queue import LandingQueue
from mjolnir.sessions.session import Session
from mjolnir.shapes.landing import LandRequest
from mjolnir.shapes.pull_requests import PullRequestWanted

_PULL_PAUSE_SECONDS = 15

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


@frozen
class OpensPullRequest:
    """It is done once the pull request is open or, with `merges`, once that is merged."""

    _clock: IReactorTime
    _pulls: PullRequests
    _tasks: TaskRecords
    _merges: bool
    checks: bool = False

    async def finish(
        self, task: Task, session: Session, check: str | None, note: NoteNeed
    ) -> Ending:
        spec, records = task.spec, self._pulls.records
        asked = PullRequestWanted(base=spec.branch, merge=self._merges, rounds=spec.max_rounds)
        closes = spec.issue.reference if spec.issue else None
        pull = await records.latest(session) or await self._pulls.open(session, asked, closes)
        while (now := records.followed.get(pull.id)) and (self._merges or now.number is None):
            needs_person = now.state in ("waiting", "ready")
            await note(f"{now.url}: {now.reason}" if needs_person else None)
            if now == records.followed.get(pull.id):
                await records.changed.wait()
        pull = await records.latest(session) or pull
        if pull.state == "merged":
            return Ending(
                True, f"{pull.url} was merged{await self._pull(task, session, pull, note)}"
            )
        if pull.url and not self._merges:
            return Ending(True, f"it opened {pull.url}")
        return Ending(False, f"{pull.url or 'no pull request was opened'}: {pull.reason}")

    async def cancel(self, task: Task, session: Session) -> Ending | None:
        pull = await self._pulls.cancel(session)
        return Ending(True, f"{pull.url} was merged") if pull and pull.state == "merged" else None

    async def _pull(self, task: Task, session: Session, pull: PullRequest, note: NoteNeed) -> str:
        """Tasks start from the person's own branch, so one that comes after this waits for that."""
        while True:
            try:
                problem = await self._pulls.pull_base(session, pull)
            except Refusal as refusal:
                problem = str(refusal)
            behind = f", but your own {pull.base} lacks it: {problem}" if problem else ""
            others = self._tasks.tasks.values()
            if not (behind and any(task.id in t.spec.after and not t.has_ended for t in others)):
                return behind
            await note(f"{pull.url} was merged{behind}")
            await deferLater(self._clock, _PULL_PAUSE_SECONDS)


def _ending(landing: Landing) -> Ending:
    if landing.state == "landed" and landing.candidate:
        return Ending(True, f"it landed on {landing.branch} as {landing.candidate.commit[:8]}")
    return Ending(False, f"it did not land: {landing.reason}", landing.output)
