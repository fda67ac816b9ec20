"""A session's sub-agents."""

from uuid import uuid4

from attrs import frozen
from klein import Klein

from mjolnir.api.control import validators
from mjolnir.api.control.views import SessionView
from mjolnir.delegation.subagents import Subagents
from mjolnir.delegation.tools import SpawnRequest
from mjolnir.model.helpers import ReportSource
from mjolnir.model.options import TaskType
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.web.handlers import typed


@frozen(kw_only=True)
class SubagentView:
    """`report` is the latest. Without `report_source` it says why there was none."""

    parent_session_id: str
    task_name: str
    task_type: TaskType | None = None
    report: str | None = None
    report_source: ReportSource | None = None
    session: SessionView

    @classmethod
    def of(cls, parent: Session, child: Session) -> "SubagentView":
        helper, report = child.record.helper, child.record.report
        return cls(
            parent_session_id=parent.id,
            task_name=child.record.title,
            task_type=helper.task_type if helper else None,
            report=report.text if report else None,
            report_source=report.source if report else None,
            session=SessionView.of(child.snapshot),
        )


@frozen
class SubagentList:
    subagents: tuple[SubagentView, ...]


@frozen
class SubagentsResource:
    app = Klein()

    _registry: Registry
    _subagents: Subagents

    @app.route("/sessions/<session_id>/subagents", methods=["POST"])
    @typed(status=201, limit=validators.PROMPT_BODY_BYTES)
    async def spawn(self, session_id: str, body: SpawnRequest) -> SubagentView:
        """Start a sub-agent in this session's checkout. Its report wakes the session."""
        parent = await self._registry.find(session_id)
        return SubagentView.of(parent, await self._subagents.spawn(parent, body.task, uuid4().hex))

    @app.route("/sessions/<session_id>/subagents", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> SubagentList:
        """List a session's sub-agents, the oldest first."""
        parent = await self._registry.find(session_id)
        children = await self._subagents.of(parent)
        return SubagentList(tuple(SubagentView.of(parent, each) for each in children))
