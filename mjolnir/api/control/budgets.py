"""Routes for the budgets of sessions and workspaces."""

from attrs import frozen
from klein import Klein

from mjolnir.model.errors import NotFound
from mjolnir.model.holds import Budget
from mjolnir.model.session import SessionRecord
from mjolnir.model.spend import DOLLAR, Sums
from mjolnir.quota.budgets import Budgets
from mjolnir.quota.enforcer import LimitEnforcer
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.shapes.creation import BudgetRequest
from mjolnir.shapes.spending import BudgetList, BudgetView
from mjolnir.web.handlers import typed


def budget_view(
    name: str,
    budget: Budget | None,
    spent: Sums,
    *,
    session_id: str | None = None,
    workspace_id: str | None = None,
    resets_at_ms: int | None = None,
) -> BudgetView:
    return BudgetView(
        session_id=session_id,
        workspace_id=workspace_id,
        name=name,
        budget=budget,
        spent_usd=spent.cost / DOLLAR,
        spent_tokens=spent.tokens,
        unpriced_tokens=spent.unpriced_tokens,
        is_spent=bool(budget and budget.reached(spent)),
        resets_at_ms=resets_at_ms,
    )


@frozen
class BudgetsResource:
    app = Klein()

    _registry: Registry
    _workspaces: Workspaces
    _budgets: Budgets
    _enforcer: LimitEnforcer

    @app.route("/budgets", methods=["GET"])
    @typed()
    async def every(self) -> BudgetList:
        """List the workspaces and the sessions that have a budget."""
        views = [await self._of_workspace(each) for each in list(self._budgets.daily)]
        records = [each.record for each in await self._registry.snapshots()]
        views += [await self._of(each) for each in records if each.options.budget]
        return BudgetList(tuple(views))

    @app.route("/sessions/<session_id>/budget", methods=["GET"])
    @typed()
    async def of_session(self, session_id: str) -> BudgetView:
        """Show what a session has spent, and what it may."""
        return await self._of((await self._registry.find(session_id)).record)

    @app.route("/sessions/<session_id>/budget", methods=["PUT"])
    @typed()
    async def set_own(self, session_id: str, body: BudgetRequest) -> BudgetView:
        """Replace a session's budget. Prompts that it no longer holds are sent."""
        return await self._set_own(session_id, body.budget)

    @app.route("/sessions/<session_id>/budget", methods=["DELETE"])
    @typed()
    async def remove_own(self, session_id: str) -> BudgetView:
        """Remove a session's budget."""
        return await self._set_own(session_id, None)

    @app.route("/workspaces/<workspace_id>/budget", methods=["GET"])
    @typed()
    async def of_workspace(self, workspace_id: str) -> BudgetView:
        """Show what a workspace has spent today, and what it may."""
        return await self._of_workspace(workspace_id)

    @app.route("/workspaces/<workspace_id>/budget", methods=["PUT"])
    @typed()
    async def set_daily(self, workspace_id: str, body: BudgetRequest) -> BudgetView:
        """Replace a workspace's daily budget."""
        return await self._set_daily(workspace_id, body.budget)

    @app.route("/workspaces/<workspace_id>/budget", methods=["DELETE"])
    @typed()
    async def remove_daily(self, workspace_id: str) -> BudgetView:
        """Remove a workspace's daily budget."""
        return await self._set_daily(workspace_id, None)

    async def _of(self, record: SessionRecord) -> BudgetView:
        budget, spent = self._budgets.own(record), await self._budgets.spent_by(record)
        return budget_view(record.title, budget, spent, session_id=record.id)

    async def _set_own(self, session_id: str, budget: Budget | None) -> BudgetView:
        session = await self._registry.find(session_id)
        await self._budgets.set_own(session, budget)
        await self._enforcer.review(lambda each: session.id in (each.id, each.parent_id))
        return await self._of(session.record)

    async def _set_daily(self, workspace_id: str, budget: Budget | None) -> BudgetView:
        await self._name_of(workspace_id)
        await self._budgets.set_daily(workspace_id, budget)
        await self._enforcer.review(lambda each: each.workspace_id == workspace_id)
        return await self._of_workspace(workspace_id)

    async def _name_of(self, workspace_id: str) -> str:
        for workspace in await self._workspaces.all():
            if workspace.id == workspace_id:
                return workspace.name
        raise NotFound(f"there is no workspace with the id {workspace_id!r}")

    async def _of_workspace(self, workspace_id: str) -> BudgetView:
        return budget_view(
            await self._name_of(workspace_id),
            self._budgets.daily.get(workspace_id),
            await self._budgets.spent_today(workspace_id),
            workspace_id=workspace_id,
            resets_at_ms=self._budgets.midnight_ms,
        )
