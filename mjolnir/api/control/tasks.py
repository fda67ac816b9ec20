"""Routes that add to the backlog, change it, follow it and report on it."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from attrs import evolve, frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.api.control.attachments import files_of
from mjolnir.backlog.records import TaskRecords
from mjolnir.backlog.reporting import quota_used
from mjolnir.backlog.requests import TaskRequests
from mjolnir.backlog.scheduler import Scheduler
from mjolnir.concurrency import InThread, now_ms
from mjolnir.ledger.service import Ledger
from mjolnir.model.spend import DOLLAR, Sums
from mjolnir.model.task import Task
from mjolnir.sessions.configuration import Configuration
from mjolnir.shapes.annotations import Sends
from mjolnir.shapes.attachments import BODY_BYTES
from mjolnir.shapes.sessions import NoFields
from mjolnir.shapes.tasks import (
    AddedTasks,
    BacklogChanges,
    NewTasks,
    ReportQuery,
    TaskChanges,
    TaskList,
    TaskListChange,
    TaskMove,
    TaskReport,
    TasksQuery,
    TaskView,
)
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed

_UPDATE_SECONDS = 0.2


@frozen
class TasksResource:
    app = Klein()

    _clock: IReactorTime
    _in_thread: InThread
    _configuration: Configuration
    _records: TaskRecords
    _scheduler: Scheduler
    _requests: TaskRequests
    _ledger: Ledger

    @app.route("/tasks", methods=["GET"])
    @typed()
    async def tasks(self, query: TasksQuery) -> TaskList:
        """List the backlog's tasks, or those in the given states."""
        tasks = [
            t for t in self._records.tasks.values() if not query.state or t.state in query.state
        ]
        return TaskList(await self._views(tasks), self._records.is_paused)

    @app.route("/tasks", methods=["POST"])
    @typed(status=201, limit=BODY_BYTES)
    async def add(self, body: NewTasks) -> AddedTasks:
        """Queue a task, which gets a session of its own when it starts."""
        tasks, added = await self._requests.add(
            body, await files_of(self._in_thread, body.attachments)
        )
        return AddedTasks(tasks[0].id, tuple(each.id for each in tasks), added)

    @app.route("/tasks", methods=["PATCH"])
    @typed()
    async def change_backlog(self, body: BacklogChanges) -> BacklogChanges:
        """Pause the whole backlog, or let it go on."""
        await self._records.pause(body.paused)
        return body

    @app.route("/tasks/stream", methods=["GET"])
    @typed()
    def stream(self) -> Annotated[EventStream, Sends(("tasks",), TaskListChange)]:
        """Follow the list of tasks. The first frame holds all of it."""
        return EventStream(self._follow)

    @app.route("/tasks/report", methods=["GET"])
    @typed()
    async def report(self, query: ReportQuery) -> TaskReport:
        """Say what was done, what needs a person and why, and what that cost."""
        since_ms, tasks = (
            now_ms(self._clock) - query.hours * 3600_000,
            list(self._records.tasks.values()),
        )
        recent = [t for t in tasks if t.is_under_way or (t.ended_at_ms or -1) >= since_ms]
        views = await self._views(recent)
        return TaskReport(
            done=tuple(each for each in views if each.state == "done"),
            needs_person=await self._views([t for t in tasks if t.state in ("failed", "waiting")]),
            running=sum(each.state == "running" for each in tasks),
            queued=sum(each.state == "queued" for each in tasks),
            paused=self._records.is_paused,
            cost_usd=sum(each.cost_usd or 0 for each in views),
            quota=quota_used(recent),
        )

    @app.route("/tasks/<task_id>", methods=["GET"])
    @typed()
    async def task(self, task_id: str) -> TaskView:
        """Get one task, by its id or the start of that."""
        return await self._whole(self._records.find(task_id))

    @app.route("/tasks/<task_id>", methods=["PATCH"])
    @typed(limit=BODY_BYTES)
    async def change(self, task_id: str, body: TaskChanges) -> TaskView:
        """Change a task that has not started, or one that is to be tried again."""
        return await self._whole(await self._requests.change(task_id, body))

    @app.route("/tasks/<task_id>", methods=["DELETE"])
    @typed(status=204)
    async def remove(self, task_id: str) -> None:
        """Erase a task that is not under way. Its session stays."""
        await self._requests.remove(task_id)

    @app.route("/tasks/<task_id>/move", methods=["POST"])
    @typed()
    async def move(self, task_id: str, body: TaskMove) -> TaskView:
        """Put a task before another in the order."""
        return await self._whole(await self._requests.move(task_id, body.before))

    @app.route("/tasks/<task_id>/pause", methods=["POST"])
    @typed()
    async def pause(self, task_id: str, body: NoFields) -> TaskView:
        """Keep a task or a schedule from starting."""
        return await self._whole(await self._requests.pause(task_id))

    @app.route("/tasks/<task_id>/resume", methods=["POST"])
    @typed()
    async def resume(self, task_id: str, body: NoFields) -> TaskView:
        """Queue a paused task again."""
        return await self._whole(await self._requests.resume(task_id))

    @app.route("/tasks/<task_id>/retry", methods=["POST"])
    @typed()
    async def retry(self, task_id: str, body: NoFields) -> TaskView:
        """Queue a failed or cancelled task again, for a new session."""
        return await self._whole(await self._requests.retry(task_id))

    @app.route("/tasks/<task_id>/cancel", methods=["POST"])
    @typed()
    async def cancel(self, task_id: str, body: NoFields) -> TaskView:
        """End a task. Any session that it has is suspended, with its work."""
        return await self._whole(await self._requests.cancel(task_id))

    async def _follow(self, sink: EventSink) -> None:
        shown: dict[str, TaskView] = {}
        while True:
            version, views = (
                self._records.version,
                await self._views(list(self._records.tasks.values())),
            )
            changed = tuple(each for each in views if shown.get(each.task_id) != each)
            shown = {each.task_id: each for each in views}
            await sink.send(
                [Frame("tasks", TaskListChange(changed, tuple(shown), self._records.is_paused))]
            )
            if version == self._records.version:
                await self._records.changed.wait()
            await deferLater(self._clock, _UPDATE_SECONDS)

    async def _whole(self, task: Task) -> TaskView:
        [view] = await self._views([task])
        return evolve(view, text=task.spec.text, output=task.output)

    async def _views(self, tasks: Sequence[Task]) -> tuple[TaskView, ...]:
        reasons = self._scheduler.plan(await self._configuration.latest_usable()).reasons
        sessions = [each.run.session_id for each in tasks if each.run]
        spent = await self._ledger.of_sessions(sessions) if sessions else {}
        ordered = sorted(tasks, key=lambda each: each.position)
        return tuple(_view(each, reasons.get(each.id), spent) for each in ordered)


def _view(task: Task, why_not_started: str | None, spent: Mapping[str, Sums]) -> TaskView:
    spec, run = task.spec, task.run
    cost = spent[run.session_id].cost if run and run.session_id in spent else 0
    return TaskView(
        task_id=task.id,
        state=task.state,
        title=task.title,
        project_directory=spec.directory,
        branch=spec.branch,
        profile_ids=spec.profile_ids,
        target_id=spec.target_id,
        when=spec.when,
        after=spec.after,
        rounds=run.rounds if run else 0,
        max_rounds=spec.max_rounds,
        created_at_ms=task.created_at_ms,
        reason=task.reason or why_not_started,
        session_id=run.session_id if run else None,
        profile_id=run.profile_id if run else None,
        model=spec.model,
        check=spec.check,
        then=spec.then,
        issue=spec.issue.url if spec.issue else None,
        budget=spec.budget,
        cron=spec.cron,
        schedule_id=task.schedule_id,
        due_at_ms=task.due_ms,
        started_at_ms=run.started_at_ms if run else None,
        ended_at_ms=task.ended_at_ms,
        cost_usd=cost / DOLLAR if cost else None,
    )
