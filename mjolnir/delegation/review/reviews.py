"""Opening a review, and setting its findings aside."""

from collections.abc import Mapping
from functools import partial
from weakref import WeakValueDictionary

from attrs import Factory, evolve, frozen
from twisted.internet.defer import DeferredLock

from mjolnir.concurrency import uninterrupted
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.review import prompts
from mjolnir.delegation.review.commits import Commits
from mjolnir.delegation.review.policy import REVIEWER, reviewers, why_off
from mjolnir.delegation.review.runner import ReviewRunner
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.review import Review, ReviewerProgress
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.reviews import add_review, change_review, review_of

NOTHING_NEW = "HEAD has no change that is still to be reviewed, so it may be pushed"


@frozen
class Reviews:
    _database: Database
    _configuration: Configuration
    _choices: Choices
    _commits: Commits
    _review_runner: ReviewRunner
    _locks: WeakValueDictionary[str, DeferredLock] = Factory(WeakValueDictionary)

    async def latest(self, session_id: str) -> Review | None:
        return await self._database.read(review_of, session_id)

    async def open(self, session: Session, review_id: str, note: str | None) -> Review | None:
        """None if there is nothing to review. Repeating an id gives the review that has it."""
        if session.record.helper:
            raise Conflict("a sub-agent's work is reviewed with its parent's")
        await session.until(lambda now: not now.record.phase.is_starting)
        async with self._lock(session):
            latest = await self.latest(session.id)
            if latest and latest.id == review_id:
                return latest
            if not session.record.phase.is_live:
                raise Conflict(f"this session is {session.record.phase.description}")
            if latest and latest.verdict is None:
                raise Conflict(f"a review is running; await its verdict. {prompts.status(latest)}")
            config, options = await self._configuration.current(), session.record.options
            if reason := why_off(config, session.record.harness_kind, options):
                raise Conflict(reason)
            if not (changes := await self._commits.unreviewed(session)):
                return None
            seats = [
                ReviewerProgress(
                    choice, (await self._choices.profile_for(config, REVIEWER, choice)).id
                )
                for choice in reviewers(config, options)
            ]
            review = Review(review_id, session.id, changes, tuple(seats), note)
            stored = self._database.write(add_review, review)
            await uninterrupted(
                stored.addCallback(lambda _: self._review_runner.start_reviewer(review))
            )
            return review

    async def override(self, session: Session, reasons: Mapping[int, str]) -> None:
        async with self._lock(session):
            review = await self.latest(session.id)
            if review is None or review.verdict is None or review.verdict.kind != "findings":
                state = prompts.status(review) if review else "There has been no review"
                raise Conflict(f"only a verdict of findings can be overridden. {state}")
            numbers = range(1, len(review.findings) + 1)
            if set(reasons) != set(numbers):
                raise Invalid(f"give one reason for each finding, from 1 to {len(numbers)}")
            # The reasons first: nothing passes the gate without them on record.
            overridden = partial(evolve, overrides=tuple(reasons[each] for each in numbers))
            await self._database.write(change_review, review.id, overridden)
            await self._commits.mark(session, review)

    def _lock(self, session: Session) -> DeferredLock:
        return self._locks.setdefault(session.id, DeferredLock())
