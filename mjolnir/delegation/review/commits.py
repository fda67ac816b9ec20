"""What review needs of a session's repositories, wherever they are."""

from attrs import frozen

from mjolnir.delegation.review import prompts
from mjolnir.model import codec
from mjolnir.model.errors import Unavailable
from mjolnir.model.review import Review, ReviewedChange
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import live_environment

# Claude cuts off a tool's answer at 25,000 tokens.
_PAGE_BYTES = 48_000


@frozen
class Commits:
    _jobs: Jobs

    async def git_directories(self, session: Session) -> list[str]:
        return list((await self._run(session, "git_directories"))["directories"])

    async def unreviewed(self, session: Session) -> tuple[ReviewedChange, ...]:
        found = await self._run(session, "review_range")
        return tuple(codec.from_json(each, ReviewedChange) for each in found["changes"])

    async def page(self, session: Session, review: Review, offset: int) -> str:
        request = {"changes": codec.to_json(review.changes), "offset": offset, "limit": _PAGE_BYTES}
        found = await self._run(session, "review_patch", **request)
        return prompts.page(found["text"], found["next"])

    async def mark(self, session: Session, review: Review) -> None:
        epoch = session.record.epoch
        await self._run(session, "review_mark", changes=codec.to_json(review.changes))
        if not is_in_place(session, epoch):
            raise Unavailable("the checkout may have been saved before the review was recorded")

    async def set_baseline(self, session: Session, revision: str, repository: str | None) -> str:
        found = await self._run(
            session, "review_baseline", revision=revision, repository=repository
        )
        return str(found["commit"])

    async def _run(self, session: Session, job: str, **more: object) -> Json:
        environment = live_environment(session)
        return await self._jobs.run(environment, job, {"checkout": environment.checkout, **more})


def is_in_place(session: Session, epoch: int | None) -> bool:
    """Whether it has been neither put away nor moved since that epoch."""
    return session.record.phase.is_live and session.record.epoch == epoch
