"""Queueing the issues that have been given a project's label."""

from collections.abc import Awaitable, Callable

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.backlog.issues import TaskIssues
from mjolnir.backlog.requests import TaskRequests
from mjolnir.concurrency import Tasks
from mjolnir.config.forges import IssueSettings
from mjolnir.forges.forge import Forge, ForgeIssue
from mjolnir.forges.logins import ForgeRepository
from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.notify.notices import Notice
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.shapes.tasks import NewTasks
from mjolnir.store.database import Database
from mjolnir.store.pull_requests import note_queued, was_queued

_log = Logger()


class IssueLabels:
    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        database: Database,
        workspaces: Workspaces,
        issues: TaskIssues,
        requests: TaskRequests,
        tell: Callable[[Notice], Awaitable[None]],
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._database = database
        self._workspaces = workspaces
        self._issues = issues
        self._requests = requests
        self._tell = tell
        self._tasks = Tasks()
        self._repositories: dict[str, ForgeRepository] = {}
        self._problems: set[str] = set()

    def start(self) -> None:
        self._tasks.start_loop("watching for labelled issues", self._clock, self._watch)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _watch(self) -> None:
        while True:
            await self._configuration.loaded.until(self._has_labels)
            config, problems = await self._configuration.latest_usable(), set[str]()
            for project in config.projects.values():
                if project.issues and project.directory:
                    found = await self._look(project.directory, project.issues)
                    problems |= {f"{project.id}: {each}" for each in found}
            for problem in sorted(problems - self._problems):
                _log.warn("Labelled issues were not queued for {problem}", problem=problem)
                await self._tell(Notice("failed", "A labelled issue was not queued", problem))
            self._problems = problems
            await deferLater(self._clock, config.pull_requests.interval_seconds)

    def _has_labels(self) -> bool:
        return any(each.issues for each in self._configuration.last_good.projects.values())

    async def _look(self, directory: str, settings: IssueSettings) -> list[str]:
        """Gives what went wrong. An outage only delays the issues, so it is not told of."""
        try:
            if directory not in self._repositories:
                self._repositories[directory] = await self._issues.repository_of(directory)
            forge = self._repositories[directory].forge
            issues = await forge.issues_labelled(settings.label)
        except Refusal as refusal:
            self._repositories.pop(directory, None)
            return [] if isinstance(refusal, Unavailable) else [str(refusal)]
        problems = []
        for issue in sorted(issues, key=lambda each: each.number):
            try:
                await self._queue(forge, issue, directory, settings)
            except Unavailable:
                break
            except Refusal as refusal:
                problems.append(str(refusal))
        return problems

    async def _queue(
        self, forge: Forge, issue: ForgeIssue, directory: str, settings: IssueSettings
    ) -> None:
        if await self._database.read(was_queued, issue.url):
            return
        # An issue's template can give it a label, in the name of whoever opened it.
        labeller = await forge.labeller(issue.number, settings.label)
        if labeller is None or not await forge.can_write(labeller):
            return
        asked = NewTasks(
            project_directory=directory,
            issue=f"{self._repositories[directory].url}/issues/{issue.number}",
            profile_ids=(settings.profile,) if settings.profile else None,
            workspace_id=(await self._workspaces.named(settings.workspace)).id,
            target_id=settings.target,
            then=settings.then,
        )
        await self._requests.add(asked, ())
        await self._database.write(note_queued, issue.url)
