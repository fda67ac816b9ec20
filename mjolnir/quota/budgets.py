"""The budgets of sessions and workspaces, and whether each is spent."""

from collections.abc import Mapping
from functools import partial

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, now_ms, uninterrupted
from mjolnir.ledger.service import Ledger
from mjolnir.model.errors import Conflict
from mjolnir.model.holds import Budget, Hold
from mjolnir.model.session import Phase, SessionRecord
from mjolnir.model.spend import Sums
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.quota import load_workspace_budgets, save_workspace_budget, spend_with_helpers
from mjolnir.zones import day_of, day_span

UNPRICED = Hold(
    "budget",
    "it has used a model that has no price, so a budget in dollars cannot be kept; "
    "add the model to [prices], or a limit in tokens to the budget",
)


class Budgets:
    """A helper spends from its parent's budget."""

    def __init__(
        self, clock: IReactorTime, database: Database, registry: Registry, ledger: Ledger
    ) -> None:
        self._clock = clock
        self._database = database
        self._registry = registry
        self._ledger = ledger
        self._daily: dict[str, Budget] = {}

    def start(self) -> None:
        self._daily = self._database.read_at_startup(load_workspace_budgets)

    async def stop(self) -> None:
        """It runs nothing."""

    @property
    def spend_changed(self) -> Signal:
        return self._ledger.changed

    @property
    def daily(self) -> Mapping[str, Budget]:
        """By workspace."""
        return self._daily

    @property
    def midnight_ms(self) -> int:
        zone = self._ledger.zone
        return day_span(day_of(now_ms(self._clock), zone), zone)[1]

    async def set_daily(self, workspace_id: str, budget: Budget | None) -> None:
        def publish(_: None) -> None:
            self._daily.pop(workspace_id, None)
            if budget is not None:
                self._daily[workspace_id] = budget

        save = partial(save_workspace_budget, workspace_id=workspace_id, budget=budget)
        await uninterrupted(self._database.write(save).addCallback(publish))

    async def set_own(self, session: Session, budget: Budget | None) -> None:
        record = session.record
        if record.parent_id:
            raise Conflict(f"this session spends from the budget of {record.parent_id}")
        if record.phase in (Phase.MOVING, Phase.RESUMING):
            # It arrives with the options that it set out with.
            raise Conflict(f"this session is {record.phase.description}; try again afterwards")
        await session.commit(options=evolve(record.options, budget=budget))

    def own(self, record: SessionRecord) -> Budget | None:
        parent = self._registry.loaded(record.parent_id or "")
        return (parent.record if parent else record).options.budget

    def cover(self, record: SessionRecord) -> bool:
        has_any = self.own(record) is not None or record.workspace_id in self._daily
        return has_any and record.harness_kind != "shell"

    async def spent_by(self, record: SessionRecord) -> Sums:
        await self._ledger.settle()
        return await self._database.read(spend_with_helpers, record.parent_id or record.id)

    async def spent_today(self, workspace_id: str) -> Sums:
        return await self._ledger.of_workspace(workspace_id)

    async def hold(self, record: SessionRecord) -> Hold | None:
        if not self.cover(record):
            return None
        own, daily = self.own(record), self._daily.get(record.workspace_id)
        spent, midnight_ms = await self.spent_by(record), self.midnight_ms
        if own and (limit := own.reached(spent)):
            return Hold("budget", f"the session's budget of {limit} is spent")
        if spent.unpriced_tokens and all(each.tokens is None for each in (own, daily) if each):
            return UNPRICED
        if daily and (limit := daily.reached(await self.spent_today(record.workspace_id))):
            return Hold("budget", f"the workspace's daily budget of {limit} is spent", midnight_ms)
        return None
