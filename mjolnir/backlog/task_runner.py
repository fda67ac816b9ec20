"""Taking one task from wherever it is to its end. A new daemon begins it again from the store."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.backlog.finishing import Ending, Finisher
from mjolnir.backlog.launching import TaskLauncher
from mjolnir.backlog.planning import relaunch_pause_ms
from mjolnir.backlog.records import TaskRecords
from mjolnir.backlog.verdicts import Verdict, check_prompt, restart_prompt, verdict_of
from mjolnir.concurrency import now_ms
from mjolnir.model.errors import NotFound, Refusal, Unavailable
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.task import Task, TaskRun
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.landing.syncs import takes_requests
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests
from mjolnir.sessions.lifecycle.retries import Faults, despite_the_store
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.work.checks import Checks

# These are for faults that say nothing of the task, such as a killed process.
_MOST_LAUNCHES = 3
_MOST_RESTARTS = 5
_PAUSE_SECONDS = 2
_OUTAGE_PAUSE_SECONDS = 10


@frozen
class TaskServices:
    clock: IReactorTime
    records: TaskRecords
    launcher: TaskLauncher
    registry: Registry
    runner: Runner
    lifecycle: LifecycleRequests
    prompts: Prompts
    checks: Checks
    commands: ProjectCommands
    finishers: Mapping[str, Finisher]


class TaskRunner:
    def __init__(self, using: TaskServices, task_id: str) -> None:
        self._using = using
        self._id = task_id

    async def run(self, profile_id: str | None) -> None:
        """`profile_id` is for a task that has yet to start. It waits out a full store."""
        attempt = partial(self._work, profile_id)
        await despite_the_store(self._using.clock, attempt, lambda delay: None)

    async def _work(self, profile_id: str | None) -> None:
        faults = Faults()
        while not self._task.has_ended:
            try:
                await (self._step() if self._task.run else self._launch(profile_id))
                if self._task.state == "queued":
                    return
                faults.clear()
            except Unavailable:
                await deferLater(self._using.clock, _OUTAGE_PAUSE_SECONDS)
            except Refusal as refusal:
                if faults.is_final(refusal):
                    await self._end(Ending(False, str(refusal)))
                else:
                    await deferLater(self._using.clock, _PAUSE_SECONDS)
        await self._put_away()

    async def cancel(self) -> None:
        """For one that is not running. It is then run again, to put its session away."""
        task, ending = self._task, None
        if task.run and task.run.is_finishing and task.spec.then:
            with suppress(NotFound):
                ending = await self._using.finishers[task.spec.then].cancel(
                    task, await self._session()
                )
        await (self._end(ending) if ending else self._end(Ending(False), "cancelled"))

    @property
    def _task(self) -> Task:
        return self._using.records.tasks[self._id]

    @property
    def _run(self) -> TaskRun:
        assert self._task.run is not None
        return self._task.run

    async def _launch(self, profile_id: str | None) -> None:
        await self._using.launcher.launch(self._task, profile_id or self._task.spec.profile_ids[0])

    async def _step(self) -> None:
        session, run, then = await self._session(), self._run, self._task.spec.then
        if run.request is not None:
            await self._wake(session)
            prompt_id = f"task-{self._id}-round-{run.rounds}-{run.restarts}"
            await self._using.prompts.send(session, run.request, prompt_id, queue=True)
            await self._note(request=None)
        elif run.is_finishing and then:
            finish = self._using.finishers[then].finish
            check = await self._check_of(session)
            await self._end(await finish(self._task, session, check, self._note_need))
        else:
            await self._act_on(await self._verdict(session), session)

    async def _verdict(self, session: Session) -> Verdict:
        while (verdict := verdict_of(session.snapshot)).kind in ("working", "needs_person"):
            await self._note_need(verdict.reason)
            await session.until(partial(_differs, verdict))
        await self._note_need(None)
        return verdict

    async def _act_on(self, verdict: Verdict, session: Session) -> None:
        task, run = self._task, self._run
        if verdict.kind == "finished":
            await self._check(session)
        elif (
            verdict.kind == "cut_off" and run.restarts < _MOST_RESTARTS and takes_requests(session)
        ):
            await self._note(restarts=run.restarts + 1, request=restart_prompt(task.spec.text))
        elif verdict.kind == "never_started" and task.failed_launches + 1 < _MOST_LAUNCHES:
            await self._queue_again(session)
        else:
            await self._end(Ending(False, verdict.reason))

    async def _check(self, session: Session) -> None:
        spec, run, command = self._task.spec, self._run, await self._check_of(session)
        if command and not (spec.then and self._using.finishers[spec.then].checks):
            await self._wake(session)
            checked = await self._using.checks.run(session, command, spec.check_timeout_secs)
            if checked["outcome"] != "passed":
                failed = f"failed with exit status {checked['exit_status']}"
                outcome = "timed out" if checked["outcome"] == "timeout" else failed
                if run.rounds < spec.max_rounds and takes_requests(session):
                    request = check_prompt(command, outcome, checked["output"])
                    await self._note(rounds=run.rounds + 1, request=request)
                else:
                    await self._end(Ending(False, f"its check {outcome}", checked["output"]))
                return
        if spec.then:
            await self._note(is_finishing=True)
        else:
            await self._end(Ending(True, "its check passed" if command else "it has no check"))

    async def _check_of(self, session: Session) -> str | None:
        commands, given = self._using.commands, self._task.spec.check
        if given is None:
            await commands.require_no_lost_check(session.record.project)
        return given or (await commands.of(session)).check

    async def _queue_again(self, session: Session) -> None:
        """No agent has had it, so it has not started. A crash here leaves only an empty session."""
        launches = self._task.failed_launches + 1
        due_ms = now_ms(self._using.clock) + relaunch_pause_ms(launches)
        await self._update(state="queued", run=None, due_ms=due_ms, failed_launches=launches)
        await self._using.runner.request(session, Lifecycle.destroy)

    async def _wake(self, session: Session) -> None:
        if session.record.phase is Phase.SUSPENDED:
            await self._using.lifecycle.resume(session, Destination())
            await session.until(lambda now: not now.record.phase.is_starting)

    async def _put_away(self) -> None:
        if (run := self._task.run) is None or run.is_put_away:
            return
        with suppress(Refusal):
            session = await self._session()
            is_cancelled = self._task.state == "cancelled"
            is_prompted = session.snapshot.conversation.state.turn is not None
            if session.record.phase.is_live or (is_cancelled and session.record.phase.is_starting):
                unless_busy = {"only_if_idle": is_prompted and not is_cancelled}
                await self._using.runner.request(session, Lifecycle.suspend, unless_busy)
        if self._task.run == run:
            await self._note(is_put_away=True)

    async def _session(self) -> Session:
        try:
            return await self._using.registry.find(self._run.session_id)
        except NotFound:
            raise NotFound("its session was destroyed") from None

    async def _end(self, ending: Ending, state: str = "failed") -> None:
        run = self._task.run
        await self._update(
            state="done" if ending.is_done else state,
            reason=ending.reason,
            output=ending.output,
            ended_at_ms=now_ms(self._using.clock),
            run=run and evolve(run, quota_at_end=self._using.launcher.quota_of(run.profile_id)),
        )

    async def _note_need(self, reason: str | None) -> None:
        state = "waiting" if reason else "running"
        if (self._task.state, self._task.reason) != (state, reason):
            await self._update(state=state, reason=reason)

    async def _note(self, **changes: Any) -> None:
        await self._update(run=evolve(self._run, **changes))

    async def _update(self, **changes: Any) -> None:
        await self._using.records.update(self._id, **changes)


def _differs(verdict: Verdict, session: Snapshot) -> bool:
    return verdict_of(session) != verdict
