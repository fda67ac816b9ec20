"""The sessions that the dashboard knows of, and the order that they are listed in. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from attrs import frozen

from mjolnir.cli.display.status import status_of, urgency
from mjolnir.client.shapes import DashboardLists, FleetChange, FleetMember, SuspendedSession

EVERYTHING, WATCHED = "", "watched"


@frozen(kw_only=True)
class ListedSession:
    """`state` is the fleet's, or `suspended`, and `status` is the word that `mj ps` has for it.

    `remark` is what it asks, or why it has stopped.
    """

    id: str
    title: str
    state: str
    status: str
    since_ms: int
    managed: bool = True
    needs_person: bool = False
    is_starting: bool = False
    tab: str = WATCHED
    agent: str = ""
    target: str = ""
    project: str = ""
    branch: str = ""
    directory: str = ""
    model: str = ""
    remark: str = ""
    parent_id: str | None = None
    pid: int | None = None
    cost_usd: float | None = None
    context_percent: float | None = None
    quota_percent: float | None = None

    @classmethod
    def live(cls, row: FleetMember) -> "ListedSession":
        remarks = row.question, row.error, row.hold.message if row.hold else None
        is_starting = row.lifecycle == "starting"
        return cls(
            id=row.id,
            title=row.title or row.project or row.id,
            state="working" if is_starting and row.state == "ready" else row.state,
            status=status_of(row),
            since_ms=row.strip[-1].since_ms,
            managed=row.managed,
            needs_person=row.needs_person,
            is_starting=is_starting,
            tab=row.workspace_id or WATCHED,
            agent=row.profile_id or row.agent,
            target=row.target_id or "",
            project=row.project,
            branch=row.branch,
            directory=row.directory,
            model=row.model or "",
            remark=next(filter(None, remarks), "").removeprefix(f"{row.title}: "),
            parent_id=row.parent_id,
            pid=row.pid,
            cost_usd=row.cost_usd,
            context_percent=row.context.percent if row.context else None,
            quota_percent=row.quota.used_percent if row.quota else None,
        )

    @classmethod
    def suspended(cls, row: SuspendedSession) -> "ListedSession":
        return cls(
            id=row.id,
            title=row.title or row.id,
            state="suspended",
            status=row.status,
            since_ms=row.updated_at_ms,
            tab=row.workspace_id,
            agent=row.profile_id,
            target=row.target_id,
        )

    def matches(self, words: str) -> bool:
        facts = self.id, self.title, self.project, self.branch, self.agent, self.target
        text = " ".join(facts).casefold()
        return all(word in text for word in words.casefold().split())


class SessionIndex:
    def __init__(self) -> None:
        self.live: dict[str, ListedSession] = {}
        self.suspended: dict[str, ListedSession] = {}
        self.workspaces: dict[str, str] = {}

    def take_fleet(self, change: FleetChange) -> None:
        known = self.live | {row.id: ListedSession.live(row) for row in change.sessions}
        self.live = {each: known[each] for each in change.order}

    def take_lists(self, lists: DashboardLists) -> None:
        newest_first = sorted(lists.suspended, key=lambda row: -row.updated_at_ms)
        self.suspended = {row.id: ListedSession.suspended(row) for row in newest_first}
        by_name = sorted(lists.workspaces, key=lambda each: each.name.casefold())
        self.workspaces = {each.id: each.name for each in by_name}

    def get(self, session_id: str | None) -> ListedSession | None:
        return self.live.get(session_id or "") or self.suspended.get(session_id or "")

    @property
    def tabs(self) -> dict[str, str]:
        is_watching = any(not each.managed for each in self.live.values())
        return {EVERYTHING: "All", **self.workspaces} | (
            {WATCHED: "Watched"} if is_watching else {}
        )

    def needing(self, tab: str = EVERYTHING) -> list[ListedSession]:
        """Whoever has waited longest is first."""
        return [each for each in _within(tab, self.live.values()) if each.needs_person]

    def listing(self, tab: str, words: str = "") -> dict[str, list[ListedSession]]:
        """By status. A sub-agent follows its parent while it works, and a filter finds any."""
        resting = (each for each in self.suspended.values() if each.id not in self.live)
        members = _within(tab, [*self.live.values(), *resting])
        helpers: dict[str | None, list[ListedSession]] = defaultdict(list)
        for member in members:
            is_nested = member.parent_id in self.live and not member.needs_person and not words
            if member.matches(words) and not (is_nested and member.state == "ready"):
                helpers[member.parent_id if is_nested else None].append(member)
        groups: dict[str, list[ListedSession]] = defaultdict(list)
        for member in helpers[None]:
            groups[member.status] += [member, *helpers.get(member.id, ())]
        return {status: groups[status] for status in sorted(groups, key=urgency)}


def _within(tab: str, members: Iterable[ListedSession]) -> Iterator[ListedSession]:
    return (each for each in members if tab in (EVERYTHING, each.tab))
