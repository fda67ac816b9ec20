"""Routes for a session's sub-agents, its push review and its project's memory."""

from typing import Literal
from uuid import uuid4

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import session_view
from mjolnir.delegation.memory.extension import has_memory
from mjolnir.delegation.memory.replicas import Memory
from mjolnir.delegation.review import prompts
from mjolnir.delegation.review.extension import PushReview
from mjolnir.delegation.review.reviews import NOTHING_NEW, Reviews
from mjolnir.delegation.subagents import Subagents
from mjolnir.delegation.tools import SpawnRequest
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.model.review import Review
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.shapes import validators
from mjolnir.shapes.delegation import (
    MemoryDocument,
    MemoryView,
    ReviewerView,
    ReviewStarted,
    ReviewStatus,
    ReviewView,
    SubagentList,
    SubagentView,
)
from mjolnir.web.handlers import typed


def subagent_view(parent: Session, child: Session) -> SubagentView:
    helper, report = child.record.helper, child.record.report
    return SubagentView(
        parent_session_id=parent.id,
        task_name=child.record.title,
        task_type=helper.task_type if helper else None,
        report=report.text if report else None,
        report_source=report.source if report else None,
        session=session_view(child.snapshot),
    )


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
        return subagent_view(parent, await self._subagents.spawn(parent, body.task, uuid4().hex))

    @app.route("/sessions/<session_id>/subagents", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> SubagentList:
        """List a session's sub-agents, the oldest first."""
        parent = await self._registry.find(session_id)
        children = await self._subagents.of(parent)
        return SubagentList(tuple(subagent_view(parent, each) for each in children))


def review_view(review: Review) -> ReviewView:
    roles = tuple(ReviewerView(each.label, each.state, each.child_id) for each in review.seats)
    return ReviewView(
        status=prompts.status(review),
        child_session_id=roles[0].child_session_id,
        roles=roles,
        verdict=review.verdict,
        overrides=review.overrides or None,
    )


@frozen
class ReviewResource:
    app = Klein()

    _registry: Registry
    _reviews: Reviews
    _push_review: PushReview

    @app.route("/sessions/<session_id>/review", methods=["POST"])
    @typed(status=202)
    async def start(self, session_id: str) -> ReviewStarted:
        """Start a review of the session's committed work. Its verdict wakes the session."""
        session = await self._registry.find(session_id)
        try:
            opened = await self._reviews.open(session, uuid4().hex, note=None)
        except Refusal as refusal:
            raise Conflict(str(refusal), refusal.code) from None
        if opened is None:
            raise Conflict(NOTHING_NEW)
        return ReviewStarted(session.id, started=True)

    @app.route("/sessions/<session_id>/review", methods=["GET"])
    @typed()
    async def status(self, session_id: str) -> ReviewStatus:
        """Show the session's review, which stays open with its verdict until the next begins."""
        session = await self._registry.find(session_id)
        trigger: Literal["off", "push"] = (
            "push" if await self._push_review.is_on(session) else "off"
        )
        review = await self._reviews.latest(session.id)
        return ReviewStatus(session.id, trigger, review_view(review) if review else None)


@frozen
class MemoryResource:
    app = Klein()

    _registry: Registry
    _memory: Memory

    @app.route("/sessions/<session_id>/memory", methods=["GET"])
    @typed()
    async def memory(self, session_id: str) -> MemoryView:
        """List the documents in the memory of the session's project, and say where they are."""
        session = await self._registry.find(session_id)
        sizes = await self._memory.sizes(session)
        return MemoryView(
            session.id,
            has_memory(session.record),
            str(self._memory.documents(session).directory),
            tuple(MemoryDocument(*each) for each in sizes.items()),
        )
