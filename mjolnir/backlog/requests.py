"""Adding tasks, and changing those that are not under way."""

import hashlib
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import Any

from attrs import asdict, evolve, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.backlog.issues import TaskIssues
from mjolnir.backlog.launching import TaskLauncher, session_for
from mjolnir.backlog.planning import require_no_cycle
from mjolnir.backlog.records import TaskRecords
from mjolnir.backlog.scheduler import Scheduler, new_task_id
from mjolnir.backlog.times import moment_ms, next_run_ms
from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.model.attachments import AttachedFile
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.session import StartingPoint
from mjolnir.model.task import Task, TaskSpec
from mjolnir.sessions.starting.creator import SessionCreator
from mjolnir.shapes.tasks import NewTasks, TaskChanges, TaskSettingsRequest
from mjolnir.store.tasks import add_task_files

MOST_UNENDED = 20_000
_COPIED = ("text", "branch", "target_id", "model", "effort", "check", "check_timeout_secs", "when")


@frozen
class TaskRequests:
    _clock: IReactorTime
    _records: TaskRecords
    _scheduler: Scheduler
    _launcher: TaskLauncher
    _creator: SessionCreator
    _issues: TaskIssues
    _zone_name: str

    async def add(self, asked: NewTasks, files: Sequence[AttachedFile]) -> tuple[list[Task], int]:
        """Its tasks, and how many of those are new. Whatever can be checked now is."""
        directory = asked.project_directory
        if not (branch := asked.branch or await self._launcher.current_branch(directory)):
            raise Invalid(f"{directory} is on no branch, so the task needs a `branch`")
        blank = TaskSpec("", directory, branch, asked.workspace_id or "", (), "", self._zone_name)
        if asked.issue is not None:
            issue, text = await self._issues.read(asked.issue)
            blank = evolve(blank, text=text, issue=issue, target_id="sandbox", then="pr")
        spec = await self._resolved(self._changed(blank, asked), files)
        spec = evolve(spec, files_id=new_task_id() if files else None)
        async with self._records.deciding:
            known = {each.source_key: each for each in self._records.tasks.values()}
            keyed = {_source_key(asked, spec, each): each for each in asked.items or [spec.text]}
            first, schedule = self._records.next_position, self._schedule(spec, asked.at)
            new = [
                Task(new_task_id(), position, evolve(spec, text=text), **schedule, source_key=key)
                for position, (key, text) in enumerate(keyed.items(), first)
                if key is None or key not in known
            ]
            if len(new) + sum(not t.has_ended for t in self._records.tasks.values()) > MOST_UNENDED:
                raise Conflict(
                    f"the backlog can hold at most {MOST_UNENDED:,} tasks that have not ended"
                )
            keep_files = partial(add_task_files, files_id=spec.files_id, files=files if new else ())
            await self._records.commit(new, also=keep_files)
        known |= {each.source_key: each for each in new}
        return [known[key] for key in keyed], len(new)

    async def change(self, reference: str, asked: TaskChanges) -> Task:
        async with self._records.deciding:
            task = self._not_under_way(reference)
            if task.state == "done":
                raise Conflict("this task is done")
            spec, changes = self._changed(task.spec, asked), dict[str, Any]()
            require_no_cycle(self._records.tasks, task.id, spec.after)
            if evolve(spec, text="", after=()) != evolve(task.spec, text="", after=()):
                spec = await self._resolved(spec, ())
            if (
                asked.at is not None
                or spec.cron != task.spec.cron
                or (spec.cron and asked.timezone)
            ):
                schedule = self._schedule(spec, asked.at)
                changes["due_ms"] = schedule["due_ms"]
                changes["state"] = schedule["state"] if _is_pending(task) else task.state
            return await self._records.update(task.id, spec=spec, **changes)

    async def move(self, reference: str, before: str | None) -> Task:
        """To just before another task, or else to the end."""
        async with self._records.deciding:
            records, task = self._records, self._records.find(reference)
            position = records.find(before).position if before else records.next_position
            later = (
                t for t in records.tasks.values() if t.position >= position and not t.has_ended
            )
            changes = {each.id: {"position": each.position + 1} for each in later}
            await records.commit(changes=changes | {task.id: {"position": position}})
        return records.tasks[task.id]

    async def pause(self, reference: str) -> Task:
        async with self._records.deciding:
            task = self._not_under_way(reference)
            if task.has_ended:
                raise Conflict("this task has ended")
            return await self._records.update(task.id, state="paused")

    async def resume(self, reference: str) -> Task:
        async with self._records.deciding:
            task = self._records.find(reference)
            if task.state != "paused":
                raise Conflict(f"this task is {task.state}, and not paused")
            return await self._queue(task, task.due_ms)

    async def retry(self, reference: str) -> Task:
        """In a new session. The old one stays until it is destroyed."""
        async with self._records.deciding:
            task = self._records.find(reference)
            if task.state not in ("failed", "cancelled"):
                raise Conflict(f"this task is {task.state}, so it is not run again")
            await self._scheduler.halt(task.id)
            return await self._queue(task, None)

    async def cancel(self, reference: str) -> Task:
        async with self._records.deciding:
            task = self._records.find(reference)
            if not task.has_ended:
                await uninterrupted(self._scheduler.cancel(task))
        return self._records.tasks[task.id]

    async def remove(self, reference: str) -> None:
        async with self._records.deciding:
            task, others = self._not_under_way(reference), self._records.tasks.values()
            waiting = [
                each.id for each in others if task.id in each.spec.after and not each.has_ended
            ]
            if waiting and task.state != "done":
                raise Conflict(f"the task {waiting[0]} comes after this one; change that first")
            await self._scheduler.halt(task.id)
            await self._records.remove(task)

    def _not_under_way(self, reference: str) -> Task:
        task = self._records.find(reference)
        if self._scheduler.has_runner(task.id) and not task.has_ended:
            raise Conflict("this task has started; cancel it first")
        return task

    def _changed(self, spec: TaskSpec, asked: TaskSettingsRequest) -> TaskSpec:
        given = {
            name: value for name, value in asdict(asked, recurse=False).items() if value is not None
        }
        changes = {
            name: given[name] for name in (*_COPIED, "profile_ids", "timezone") if name in given
        }
        if asked.then is not None:
            changes["then"] = None if asked.then == "nothing" else asked.then
        if asked.cron is not None:
            changes["cron"] = asked.cron.strip() or None
        if asked.rounds is not None:
            changes["max_rounds"] = asked.rounds
        if asked.budget is not None:
            changes["budget"] = asked.budget.budget
        if spec.issue and not changes.get("target_id"):
            # An empty one would mean the usual target, which may be no sandbox.
            changes.pop("target_id", None)
        if asked.after is not None:
            changes["after"] = tuple(dict.fromkeys(map(self._earlier, asked.after)))
        return evolve(spec, **changes)

    def _earlier(self, reference: str) -> str:
        if (task := self._records.find(reference)).spec.cron:
            raise Invalid(f"{task.id} is a schedule, which is never done, so no task can follow it")
        return task.id

    async def _resolved(self, spec: TaskSpec, files: Sequence[AttachedFile]) -> TaskSpec:
        """With the defaults of today, once a session for each of its profiles has been drafted."""
        if not await self._launcher.has_branch(spec.directory, spec.branch):
            raise Invalid(f"{spec.directory} has no branch named {spec.branch!r}")
        wanted = (session_for(spec, each, StartingPoint()) for each in spec.profile_ids or [None])
        drafts = [(await self._creator.draft(evolve(w, files=tuple(files)))).record for w in wanted]
        if spec.issue and any(each.harness_kind == "shell" for each in drafts):
            raise Invalid("a shell would run the issue's text, so it needs an agent's profile")
        if spec.then in ("pr", "merge"):
            await self._issues.require_forge(spec.directory, spec.branch, spec.issue)
        profile_ids = tuple(dict.fromkeys(each.profile_id for each in drafts))
        workspace_id, target_id = drafts[0].workspace_id, drafts[0].target_id
        await self._launcher.require_check(spec, drafts[0].project)
        return evolve(spec, profile_ids=profile_ids, workspace_id=workspace_id, target_id=target_id)

    def _schedule(self, spec: TaskSpec, at: str | None) -> dict[str, Any]:
        now = now_ms(self._clock)
        if spec.cron and at:
            raise Invalid("a task takes `cron` or `at`, not both")
        if spec.cron:
            due_ms = next_run_ms(spec.cron, spec.timezone, now)
            return {"state": "scheduled", "created_at_ms": now, "due_ms": due_ms}
        at_ms = moment_ms(at, spec.timezone, now) if at else None
        return {"state": "queued", "created_at_ms": now, "due_ms": at_ms}

    async def _queue(self, task: Task, due_ms: int | None) -> Task:
        schedule = self._schedule(task.spec, None)
        fresh = dict.fromkeys(("run", "reason", "output", "ended_at_ms"))
        return await self._records.update(
            task.id,
            state=schedule["state"],
            due_ms=schedule["due_ms"] or due_ms,
            failed_launches=0,
            **fresh,
        )


def _is_pending(task: Task) -> bool:
    return task.state in ("queued", "scheduled")


def _source_key(asked: NewTasks, spec: TaskSpec, text: str) -> str | None:
    """An item is the same however its file was saved or wrapped."""
    if spec.issue:
        return f"issue {spec.directory} {spec.issue.url}"
    if asked.items is None:
        return asked.command_id and f"command {asked.command_id}"
    words = " ".join(unicodedata.normalize("NFC", text).split())
    return "item " + hashlib.sha256(f"{spec.directory}\0{words}".encode()).hexdigest()
