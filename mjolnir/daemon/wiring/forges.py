"""Wiring for pull requests."""

from attrs import frozen

from mjolnir.api.control.pull_requests import PullRequestsResource
from mjolnir.concurrency import Tasks
from mjolnir.config.features import Occasion
from mjolnir.daemon.wiring.github import GitHubPart
from mjolnir.daemon.wiring.part import Part
from mjolnir.forges.branches import RemoteBranches
from mjolnir.forges.follower import FollowingServices
from mjolnir.forges.logins import Forges, for_helpers
from mjolnir.forges.pull_requests import PullRequests
from mjolnir.forges.records import PullRequestRecords
from mjolnir.model.pull_request import PullRequest
from mjolnir.notify.notices import Notice
from mjolnir.notify.notifier import Notifier
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.sessions.session import Session
from mjolnir.targets.machine import LocalMachine

_NOTICES: dict[str, tuple[Occasion, str]] = {
    "waiting": ("waiting", "A pull request needs you"),
    "ready": ("waiting", "A pull request is ready for you"),
    "merged": ("finished", "A pull request was merged"),
    "closed": ("failed", "A pull request was closed"),
    "failed": ("failed", "A pull request could not be opened"),
}


@frozen
class ForgesPart(Part):
    forges: Forges
    pull_requests: PullRequests


def wire_forges(
    foundation: Foundation, sessions: Sessions, github: GitHubPart, notifier: Notifier
) -> ForgesPart:
    clock, configuration = foundation.reactor, foundation.configuration
    lifecycle, landing, jobs = sessions.lifecycle, sessions.landing, sessions.environments.jobs
    machine = LocalMachine(clock, for_helpers(foundation.environ))
    forges = Forges(clock, configuration, github.api, machine, github.tokens)
    records = PullRequestRecords(clock, foundation.database)
    branches = RemoteBranches(
        lifecycle.base_branches, landing.syncs, lifecycle.runner, jobs, sessions.temporary_files
    )
    using = FollowingServices(
        clock,
        configuration,
        records,
        forges,
        branches,
        landing.messages,
        lifecycle.runner,
        lifecycle.requests,
        sessions.conversation.prompts,
    )
    pulls = PullRequests(using, sessions.registry)
    sessions.extensions.add(pulls)
    return ForgesPart(
        forges,
        pulls,
        control=[PullRequestsResource(clock, sessions.registry, pulls)],
        services=[_PullRequestNotices(records, notifier), pulls],
    )


class _PullRequestNotices:
    def __init__(self, records: PullRequestRecords, notifier: Notifier) -> None:
        self._records = records
        self._notifier = notifier
        self._tasks = Tasks()

    def start(self) -> None:
        self._records.observers.append(self._changed)

    async def stop(self) -> None:
        await self._tasks.stop()

    def _changed(self, session: Session, pull: PullRequest) -> None:
        if pull.state in _NOTICES:
            body = "\n".join(filter(None, [session.record.title, pull.reason, pull.url]))
            notice = Notice(*_NOTICES[pull.state], body, session_id=session.id, managed=True)
            self._tasks.start("telling of a pull request", self._notifier.tell(notice))
