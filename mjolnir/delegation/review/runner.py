"""Running each review to its verdict, across suspends and crashes."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from sqlite3 import Connection
from typing import Any, TypeVar

from attrs import Factory, evolve, frozen
from twisted.internet.defer import CancelledError, Deferred, DeferredList
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks
from mjolnir.delegation.review import prompts
from mjolnir.delegation.review.commits import Commits, is_in_place
from mjolnir.delegation.review.reviewers import Reviewers
from mjolnir.model.errors import NotFound, Refusal, Unavailable
from mjolnir.model.mail import Mail, mail_id
from mjolnir.model.review import Review, ReviewVerdict
from mjolnir.sessions.conversation.mail import MailDelivery, queue_mail
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.reviews import change_review, review_of, undecided_reviews

T = TypeVar("T")

_log = Logger()

_RETRY_SECONDS = 5


@frozen
class ReviewRunner:
    """It keeps nothing of its own: each step follows from what is in the store."""

    _clock: IReactorTime
    _database: Database
    _registry: Registry
    _mail: MailDelivery
    _commits: Commits
    _reviewers: Reviewers
    _tasks: Tasks = Factory(Tasks)

    def start(self) -> None:
        for review in self._database.read_at_startup(undecided_reviews):
            self.start_reviewer(review)

    async def stop(self) -> None:
        await self._tasks.stop()

    def start_reviewer(self, review: Review) -> None:
        self._tasks.start(f"the review of {review.session_id}", self._run_review(review))

    async def _run_review(self, review: Review) -> None:
        seats = [
            Deferred.fromCoroutine(self._persist(self._fill, review.session_id, index))
            for index in range(len(review.seats))
        ]
        # Not tasks of their own, whose cancellation would look here like their end.
        ended = await DeferredList(seats, consumeErrors=True)
        failures: list[Any] = [result for succeeded, result in ended if not succeeded]
        for failure in failures:
            if failure.check(CancelledError):
                raise CancelledError
            _log.failure("A reviewer of {id} was lost", failure, id=review.session_id)
        await self._persist(self._decide, review.session_id)

    async def _persist(self, step: Callable[..., Awaitable[None]], *arguments: object) -> None:
        """Through a full disk or a lost link, until the session is gone."""
        while True:
            try:
                with suppress(NotFound):
                    await step(*arguments)
                return
            except Refusal:
                await deferLater(self._clock, _RETRY_SECONDS)

    async def _fill(self, session_id: str, index: int) -> None:
        parent, review = await self._find(session_id)
        while (reviewer := review.seats[index]).is_open:
            if reviewer.state == "running":
                reviewer = await self._reviewers.hear(parent, reviewer)
            else:
                start = partial(self._reviewers.start, parent, review, index)
                started = await self._in_checkout(parent, start)
                reviewer = (
                    reviewer.failed(str(started)) if isinstance(started, Refusal) else started
                )
            take = partial(Review.with_reviewer, index=index, reviewer=reviewer)
            review = await self._database.write(change_review, review.id, take)
        await self._reviewers.dismiss(reviewer)

    async def _decide(self, session_id: str) -> None:
        parent, review = await self._find(session_id)
        # Only a fault of our own leaves a reviewer unfinished, and it must not pass for an answer.
        for index, reviewer in enumerate(review.seats):
            if reviewer.is_open:
                review = review.with_reviewer(index, reviewer.failed("Mjolnir lost track of it"))
        verdict = prompts.verdict(review)
        if verdict.kind == "clean":
            mark = partial(self._commits.mark, parent, review)
            if refusal := await self._in_checkout(parent, mark):
                verdict = ReviewVerdict(
                    "failed", f"It was clean, but that was not recorded: {refusal}"
                )
        await self._database.write(_announce, review, verdict)
        self._mail.deliver(session_id)

    async def _find(self, session_id: str) -> tuple[Session, Review]:
        if (review := await self._database.read(review_of, session_id)) is None:
            raise NotFound("the session has gone")
        return await self._registry.find(session_id), review

    async def _in_checkout(self, parent: Session, work: Callable[[], Awaitable[T]]) -> T | Refusal:
        """Wait for the session to be live. A refusal that waiting would not cure is returned."""
        await parent.until(lambda now: now.takes_prompts or now.is_gone)
        if parent.snapshot.is_gone:
            raise NotFound("the session has gone")
        epoch = parent.record.epoch
        try:
            return await work()
        except Refusal as refusal:
            if isinstance(refusal, Unavailable) or not is_in_place(parent, epoch):
                raise
            return refusal


def _announce(db: Connection, review: Review, verdict: ReviewVerdict) -> None:
    change_review(db, review.id, lambda _: evolve(review, verdict=verdict))
    text = prompts.mail(review, verdict)
    queue_mail(db, Mail(mail_id("review", review.id), review.session_id, text, wake=True))
