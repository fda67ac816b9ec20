"""Wiring for the backlog, and for keeping the machine awake."""

from mjolnir.api.control.tasks import TasksResource
from mjolnir.backlog.finishing import Lands, OpensPullRequest
from mjolnir.backlog.issues import TaskIssues
from mjolnir.backlog.keep_awake import KeepAwake
from mjolnir.backlog.labels import IssueLabels
from mjolnir.backlog.launching import TaskLauncher
from mjolnir.backlog.planning import Plan
from mjolnir.backlog.records import TaskRecords
from mjolnir.backlog.reporting import notice_of_rest
from mjolnir.backlog.requests import TaskRequests
from mjolnir.backlog.scheduler import Scheduler
from mjolnir.backlog.task_runner import TaskServices
from mjolnir.daemon.wiring.forges import ForgesPart
from mjolnir.daemon.wiring.part import Part
from mjolnir.ledger.service import Ledger
from mjolnir.notify.notifier import Notifier
from mjolnir.quota.readings import Readings
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.targets.machine import LocalMachine
from mjolnir.zones import local_zone_name


def wire_backlog(
    foundation: Foundation,
    sessions: Sessions,
    readings: Readings,
    ledger: Ledger,
    notifier: Notifier,
    forges: ForgesPart,
) -> Part:
    clock, database, configuration = (
        foundation.reactor,
        foundation.database,
        foundation.configuration,
    )
    on, lifecycle, creator = sessions.environments, sessions.lifecycle, sessions.starting.creator
    records = TaskRecords(database)
    launcher = TaskLauncher(
        clock, database, configuration, readings, records, creator, on.jobs, on.commands
    )
    using = TaskServices(
        clock,
        records,
        launcher,
        sessions.registry,
        lifecycle.runner,
        lifecycle.requests,
        sessions.conversation.prompts,
        lifecycle.checks,
        on.commands,
        {
            "land": Lands(sessions.landing.queue),
            "pr": OpensPullRequest(clock, forges.pull_requests, records, merges=False),
            "merge": OpensPullRequest(clock, forges.pull_requests, records, merges=True),
        },
    )

    async def tell_of_rest(made: Plan, since_ms: int) -> None:
        if notice := notice_of_rest(records.tasks.values(), made, since_ms):
            await notifier.tell(notice)

    scheduler = Scheduler(clock, configuration, readings, using, tell_of_rest)
    zone_name = local_zone_name(foundation.environ)
    issues = TaskIssues(forges.forges, on.jobs)
    requests = TaskRequests(clock, records, scheduler, launcher, creator, issues, zone_name)
    labels = IssueLabels(
        clock, configuration, database, sessions.workspaces, issues, requests, notifier.tell
    )
    resource = TasksResource(
        clock, foundation.in_thread, configuration, records, scheduler, requests, ledger
    )
    return Part(
        control=[resource], services=[scheduler, labels, _keep_awake(foundation, sessions, records)]
    )


def _keep_awake(foundation: Foundation, sessions: Sessions, records: TaskRecords) -> KeepAwake:
    landings, jobs = sessions.landing.queue.records, sessions.environments.jobs

    def is_working() -> bool:
        snapshots = (each.snapshot for each in sessions.registry.in_memory())
        in_turns = (
            s for s in snapshots if s.conversation.state.turn and not s.pending_elicitations
        )
        return foundation.configuration.last_good.tasks.keep_awake and (
            any(each.environment and jobs.is_here(each.environment) for each in in_turns)
            or any(each.state != "waiting" for each in landings.unfinished.values())
            or any(each.state == "running" for each in records.tasks.values())
        )

    machine = LocalMachine(foundation.reactor, foundation.environ)
    signals = sessions.feed.changed, records.changed, landings.changed
    return KeepAwake(foundation.reactor, machine, is_working, signals)
