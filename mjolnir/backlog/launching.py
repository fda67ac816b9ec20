"""Making a task's session, in the same transaction that marks the task as started."""

from sqlite3 import Connection
from typing import Any

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.backlog.records import TaskRecords
from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.model.options import SessionOptions
from mjolnir.model.quota import QuotaWindow
from mjolnir.model.session import Project, StartingPoint
from mjolnir.model.task import Task, TaskRun, TaskSpec
from mjolnir.protocol import Json
from mjolnir.quota.readings import Readings
from mjolnir.quota.rules import current_windows
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.starting.creator import NewSession, SessionCreator
from mjolnir.sessions.starting.projects import ProjectChoice
from mjolnir.sessions.starting.repeated_requests import CreationAnswer
from mjolnir.store.database import Database
from mjolnir.store.tasks import TASKS, task_files


@frozen
class TaskLauncher:
    _clock: IReactorTime
    _database: Database
    _configuration: Configuration
    _readings: Readings
    _records: TaskRecords
    _creator: SessionCreator
    _jobs: Jobs
    _commands: ProjectCommands

    async def launch(self, task: Task, profile_id: str) -> None:
        spec, changes = task.spec, dict[str, Any]()
        is_current = await self.current_branch(spec.directory) == spec.branch
        start = StartingPoint() if is_current else StartingPoint(start_from=spec.branch)
        files = await self._database.read(task_files, spec.files_id) if spec.files_id else ()
        wanted = evolve(session_for(spec, profile_id, start), files=files)
        begun = profile_id, now_ms(self._clock), self.quota_of(profile_id)

        def keep(db: Connection, made: CreationAnswer) -> None:
            changes.update(state="running", run=TaskRun(made.session_id, *begun), reason=None)
            TASKS.update(db, task.id, changes)

        async def launch_and_publish() -> None:
            await self._creator.launch(wanted, keep)
            self._records.publish(changes={task.id: changes})

        await uninterrupted(launch_and_publish())

    async def require_check(self, spec: TaskSpec, project: Project) -> None:
        """Now, rather than once its agent has done the work."""
        if spec.check is None:
            await self._commands.require_no_lost_check(project)

    async def current_branch(self, directory: str) -> str | None:
        branch: str | None = (await self._branches(directory))["current"]
        return branch

    async def has_branch(self, directory: str, branch: str) -> bool:
        found = await self._branches(directory)
        return branch in (found["current"], *found["branches"])

    async def _branches(self, directory: str) -> Json:
        return await self._jobs.run(None, "branches", {"directory": directory})

    def quota_of(self, profile_id: str) -> tuple[QuotaWindow, ...]:
        profile = self._configuration.last_good.profiles.get(profile_id)
        reading = self._readings.of(profile) if profile else None
        return tuple(current_windows(reading, self._clock.seconds()))


def session_for(spec: TaskSpec, profile_id: str | None, start: StartingPoint) -> NewSession:
    return NewSession(
        project=ProjectChoice(None, spec.directory, True, start, is_local=True),
        workspace_id=spec.workspace_id or None,
        profile_id=profile_id,
        target_id=spec.target_id or None,
        model=spec.model,
        effort=spec.effort,
        prompt=spec.text,
        options=SessionOptions(budget=spec.budget),
    )
