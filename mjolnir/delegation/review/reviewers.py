"""One reviewer, from its start to its answer."""

from contextlib import suppress
from functools import partial

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.delegation.prompts import clipped
from mjolnir.delegation.review import prompts
from mjolnir.delegation.review.commits import Commits, is_in_place
from mjolnir.delegation.review.policy import REVIEWER
from mjolnir.delegation.review.replies import findings_in
from mjolnir.model.errors import NotFound
from mjolnir.model.helpers import Helper
from mjolnir.model.review import Review, ReviewerProgress
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.turns import Turn
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.helpers import Helpers, NewHelper
from mjolnir.store.reviews import change_review

_TIMEOUT_SECONDS = 3600
_QUOTED_CHARACTERS = 1000
_REMINDER_ID = "review-reminder"


@frozen
class Reviewers:
    _clock: IReactorTime
    _configuration: Configuration
    _registry: Registry
    _helpers: Helpers
    _prompts: Prompts
    _transcripts: Transcripts
    _commits: Commits

    async def start(self, parent: Session, review: Review, index: int) -> ReviewerProgress:
        """The reviewer counts as running from the write that adds its child."""
        reviewer, child_id = review.seats[index], review.next_child_id(index)
        config = await self._configuration.latest_usable()
        new = NewHelper(
            child_id,
            Helper(REVIEWER, read_only=True),
            f"review by {reviewer.label}",
            prompts.task(review, await self._commits.page(parent, review, 0)),
            enabled("profile", reviewer.profile_id, config.profiles),
            reviewer.choice.model,
            reviewer.choice.effort,
        )
        reviewer = evolve(reviewer, state="running", child_id=child_id, epoch=parent.record.epoch)
        take = partial(Review.with_reviewer, index=index, reviewer=reviewer)
        await self._helpers.start(parent, new, lambda db: change_review(db, review.id, take))
        return reviewer

    async def hear(self, parent: Session, reviewer: ReviewerProgress) -> ReviewerProgress:
        """It is pending again if its child was stopped by its parent's suspend or move."""
        assert reviewer.child_id is not None
        try:
            child = await self._registry.find(reviewer.child_id)
            answered = await within(_TIMEOUT_SECONDS, self._clock, self._answer(child, reviewer))
        except NotFound:
            answered = None
        except TimeoutError:
            return reviewer.failed(f"it did not answer within {_TIMEOUT_SECONDS // 60} minutes")
        if answered is None and not is_in_place(parent, reviewer.epoch):
            return evolve(reviewer, state="pending")
        return answered or reviewer.failed("it was stopped before it answered")

    async def dismiss(self, reviewer: ReviewerProgress) -> None:
        with suppress(NotFound):
            child = await self._registry.find(reviewer.child_id or "")
            if child.record.phase.can_be_prompted:
                await self._helpers.dismiss(child)

    async def _answer(self, child: Session, reviewer: ReviewerProgress) -> ReviewerProgress | None:
        """None if it was stopped."""
        reminded_after: Turn | None = None
        while True:
            await child.until(partial(_has_news, reminded_after))
            seen = child.snapshot
            if _is_broken(seen):
                return reviewer.failed(f"it cannot run: {seen.error}")
            if (turn := seen.conversation.last_turn) is None or not seen.takes_prompts:
                return None
            if not turn.outcome.succeeded:
                return reviewer.failed(
                    f"its turn ended as {turn.outcome.kind}: {turn.outcome.message}"
                )
            said = (await self._transcripts.last_message(child, turn) or "").strip()
            if not said:
                return reviewer.failed("it said nothing")
            if (findings := findings_in(said)) is not None:
                return reviewer.answered(findings)
            if not await self._prompts.has_accepted(child, _REMINDER_ID):
                await self._prompts.remind(child, _REMINDER_ID, prompts.REMINDER)
                reminded_after = turn
            elif child.snapshot.conversation is seen.conversation:
                return reviewer.failed(
                    f"its reply is no review: {clipped(said, _QUOTED_CHARACTERS)}"
                )


def _is_broken(child: Snapshot) -> bool:
    has_no_agent = child.takes_prompts and child.conversation.state.agent == "failed"
    return child.lifecycle == "failed" or has_no_agent


def _has_news(known: Turn | None, child: Snapshot) -> bool:
    if _is_broken(child) or not child.record.phase.can_be_prompted:
        return True
    is_settled = child.takes_prompts and not child.is_working
    return is_settled and child.conversation.last_turn not in (None, known)
