"""Opening sessions' pull requests, and owning the tasks that follow them."""

from functools import partial
from uuid import uuid4

from attrs import asdict
from twisted.internet.defer import Deferred, DeferredList, DeferredLock

from mjolnir.concurrency import Tasks, now_ms, uninterrupted
from mjolnir.forges.follower import FollowingServices, PullRequestFollower
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.pull_request import PullRequest
from mjolnir.sessions.extensions import Extension
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.shapes.pull_requests import PullRequestWanted

_ROUNDS = 3


class PullRequests(Extension):
    def __init__(self, using: FollowingServices, registry: Registry) -> None:
        self._using = using
        self._registry = registry
        self.records = using.records
        self._tasks = Tasks()
        self._running: dict[str, Deferred[None]] = {}
        self._changing = DeferredLock()

    def start(self) -> None:
        self.records.load()
        for pull_id in list(self.records.followed):
            self._begin(pull_id)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def open(
        self, session: Session, asked: PullRequestWanted, closes: str | None = None
    ) -> PullRequest:
        """A session has one at a time, so asking again pushes to that."""
        return await uninterrupted(self._changing.run(self._open, session, asked, closes))

    async def cancel(self, session: Session) -> PullRequest | None:
        """Stop following it. It stays open on the forge."""
        return await uninterrupted(self._changing.run(self._cancel, session))

    async def pull_base(self, session: Session, pull: PullRequest) -> str | None:
        at = await self._using.forges.repository(pull.repository_url)
        return await self._using.branches.pull_base(session, pull, at)

    async def destroying(self, session: Session) -> None:
        if self._followed(session):
            await self.cancel(session)

    async def _open(
        self, session: Session, asked: PullRequestWanted, closes: str | None
    ) -> PullRequest:
        if followed := self._followed(session):
            if asked.branch not in (None, followed.branch) or asked.base not in (
                None,
                followed.base,
            ):
                raise Conflict(f"its pull request is from {followed.branch} to {followed.base}")
            await self._halt(followed.id)
        last = await self.records.latest(session)
        if last and last.state == "merged" and session.snapshot.landed:
            return last
        if last is None or last.has_ended:
            await self.records.add(pull := await self._new(session, asked, closes, last))
        else:
            pull = await self._renewed(session, last, asked)
        self._begin(pull.id)
        return pull

    async def _new(
        self,
        session: Session,
        asked: PullRequestWanted,
        closes: str | None,
        last: PullRequest | None,
    ) -> PullRequest:
        found, start = await self._using.branches.find(session), session.record.start
        at = await self._using.forges.repository(*found["urls"])
        # One that was only let go of is still open, and its agent has heard its comments.
        same = last if last and last.state == "cancelled" else None
        base = asked.base or (same and same.base) or found["branch"]
        named = (each for each in (start.new_branch, start.branch) if each != found["branch"])
        own = next(filter(None, named), f"mj/{session.id[:8]}")
        branch = asked.branch or (same and same.branch) or own
        if branch in (base, found["branch"]):
            raise Invalid(f"a pull request needs a branch of its own, and not {branch!r}")
        return PullRequest(
            id=uuid4().hex,
            session_id=session.id,
            repository_url=at.url,
            repository=found["repository"],
            remote=found["remote"],
            branch=branch,
            base=base,
            merge=bool(asked.merge),
            squash=bool(asked.squash),
            max_rounds=_ROUNDS if asked.rounds is None else asked.rounds,
            created_at_ms=now_ms(self._using.clock),
            closes=closes or (last.closes if last and last.state != "merged" else None),
            title=asked.title,
            body=asked.body,
            told=same.told if same else (),
        )

    async def _renewed(
        self, session: Session, pull: PullRequest, asked: PullRequestWanted
    ) -> PullRequest:
        """Rounds that are spent are given afresh. A prompt that is still owed goes first."""
        settings = ("title", "body", "merge", "squash")
        given = {k: v for k, v in asdict(asked).items() if k in settings and v is not None}
        if asked.rounds is not None or pull.rounds >= pull.max_rounds > 0:
            given["max_rounds"] = pull.rounds + (_ROUNDS if asked.rounds is None else asked.rounds)
        given |= {"state": "fixing"} if pull.request else {"state": "pushing", "reason": None}
        return await self.records.update(session, pull, is_held=False, outage=None, **given)

    async def _cancel(self, session: Session) -> PullRequest | None:
        if followed := self._followed(session):
            await self._halt(followed.id)
        if followed := self._followed(session):
            reason = "it is no longer followed"
            await self.records.update(
                session, followed, state="cancelled", reason=reason, outage=None
            )
        return await self.records.latest(session)

    def _followed(self, session: Session) -> PullRequest | None:
        pulls = self.records.followed.values()
        return next((each for each in pulls if each.session_id == session.id), None)

    def _begin(self, pull_id: str) -> None:
        work = partial(self._follow, pull_id)
        task = self._tasks.start_loop(f"the pull request {pull_id}", self._using.clock, work)
        self._running[pull_id] = task
        task.addCallback(lambda _: self._forget(pull_id))

    def _forget(self, pull_id: str) -> None:
        del self._running[pull_id]

    async def _halt(self, pull_id: str) -> None:
        if task := self._running.get(pull_id):
            task.cancel()
            await DeferredList([task])

    async def _follow(self, pull_id: str) -> None:
        if pull := self.records.followed.get(pull_id):
            session = await self._registry.find(pull.session_id)
            await PullRequestFollower(self._using, session, pull).run()
