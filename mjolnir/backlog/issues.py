"""Reading an issue as a task."""

from attrs import frozen

from mjolnir.forges.addresses import issue_at
from mjolnir.forges.decisions import issue_prompt
from mjolnir.forges.logins import ForgeRepository, Forges
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.task import TaskIssue
from mjolnir.sessions.environments.jobs import Jobs


@frozen
class TaskIssues:
    _forges: Forges
    _jobs: Jobs

    async def repository_of(self, directory: str, branch: str | None = None) -> ForgeRepository:
        request = {"directory": directory, "branch": branch}
        found = await self._jobs.run(None, "remote_find", request)
        return await self._forges.repository(*found["urls"])

    async def read(self, url: str) -> tuple[TaskIssue, str]:
        """The issue, and the task's text."""
        repository_url, number = issue_at(url)
        at = await self._forges.repository(repository_url)
        issue, reference = await at.forge.issue(number), f"{at.name}#{number}"
        if not issue.is_open:
            raise Conflict(f"the issue {reference} is closed")
        return TaskIssue(issue.url, at.forge_url, reference), issue_prompt(reference, issue)

    async def require_forge(self, directory: str, branch: str, issue: TaskIssue | None) -> None:
        """So that no work is done for a pull request that cannot be opened."""
        at = await self.repository_of(directory, branch)
        if issue and issue.forge_url != at.forge_url:
            raise Invalid(f"a pull request on {at.forge_url} cannot close {issue.url}")
