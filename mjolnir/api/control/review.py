"""A session's push review."""

from typing import Literal
from uuid import uuid4

from attrs import frozen
from klein import Klein

from mjolnir.delegation.review import prompts
from mjolnir.delegation.review.extension import PushReview
from mjolnir.delegation.review.reviews import NOTHING_NEW, Reviews
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.model.review import Review, ReviewerState, ReviewVerdict
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class ReviewStarted:
    session_id: str
    started: bool


@frozen
class ReviewerView:
    label: str
    state: ReviewerState
    child_session_id: str | None = None


@frozen(kw_only=True)
class ReviewView:
    """`overrides` has the agent's reason for setting each finding aside, in their order."""

    status: str
    child_session_id: str | None = None
    roles: tuple[ReviewerView, ...]
    verdict: ReviewVerdict | None = None
    overrides: tuple[str, ...] | None = None

    @classmethod
    def of(cls, review: Review) -> "ReviewView":
        roles = tuple(ReviewerView(each.label, each.state, each.child_id) for each in review.seats)
        return cls(
            status=prompts.status(review),
            child_session_id=roles[0].child_session_id,
            roles=roles,
            verdict=review.verdict,
            overrides=review.overrides or None,
        )


@frozen
class ReviewStatus:
    session_id: str
    trigger: Literal["off", "push"]
    review: ReviewView | None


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
        return ReviewStatus(session.id, trigger, ReviewView.of(review) if review else None)
