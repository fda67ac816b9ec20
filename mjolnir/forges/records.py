"""Pull requests as they are stored. Each change is committed, and then announced."""

from collections.abc import Callable
from sqlite3 import Connection
from typing import Any

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, now_ms, uninterrupted
from mjolnir.model.events import command_ended
from mjolnir.model.landing import Landed, Landing
from mjolnir.model.pull_request import PULL_ENDINGS, PullRequest
from mjolnir.model.turn_reports import model_of
from mjolnir.protocol.outcomes import CommandOutcome
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.landings import LANDINGS
from mjolnir.store.pull_requests import PULL_REQUESTS, followed_pulls, recent_pulls

_OUTCOMES: dict[str, CommandOutcome] = {"merged": "succeeded", "cancelled": "cancelled"}


class PullRequestRecords:
    """Each of `observers` is told when one has a new state, or a new reason for it."""

    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database
        self.observers: list[Callable[[Session, PullRequest], None]] = []
        self.changed = Signal()
        self.version = 0
        self.followed: dict[str, PullRequest] = {}

    def load(self) -> None:
        self.followed = {each.id: each for each in self._database.read_at_startup(followed_pulls)}

    async def recent(self, session_id: str | None) -> list[PullRequest]:
        return await self._database.read(recent_pulls, session_id)

    async def latest(self, session: Session) -> PullRequest | None:
        return next(reversed(await self.recent(session.id)), None)

    async def add(self, pull: PullRequest) -> None:
        await self._database.write(lambda db: PULL_REQUESTS.insert(db, pull))
        self._publish(pull)

    async def update(self, session: Session, old: PullRequest, **changes: Any) -> PullRequest:
        """Its end is stored together with the session's event, and with its word `landed`."""
        if evolve(old, **changes) == old:
            return old
        return await uninterrupted(self._update(session, old, changes))

    async def _update(
        self, session: Session, old: PullRequest, changes: dict[str, Any]
    ) -> PullRequest:
        now = now_ms(self._clock)
        changes["revision"] = old.revision + 1
        changes["ended_at_ms"] = now if changes.get("state") in PULL_ENDINGS else None
        new = evolve(old, **changes)
        landing = _as_landing(session, new, now)

        def store(db: Connection) -> None:
            PULL_REQUESTS.update(db, new.id, changes)
            if landing:
                LANDINGS.insert(db, landing)

        if new.has_ended:
            await session.commit(store, **_ending(session, new, landing, now))
        else:
            await self._database.write(store)
        self._publish(new)
        for observe in self.observers if (new.state, new.reason) != (old.state, old.reason) else ():
            observe(session, new)
        return new

    def _publish(self, pull: PullRequest) -> None:
        self.followed[pull.id] = pull
        if pull.has_ended:
            del self.followed[pull.id]
        self.version += 1
        self.changed.notify()


def _ending(
    session: Session, pull: PullRequest, landing: Landing | None, now: int
) -> dict[str, Any]:
    outcome = _OUTCOMES.get(pull.state, "failed")
    reason = "requested_cancellation" if outcome == "cancelled" else "command_failed"
    event = command_ended(now, "daemon", pull.id, "pull_request", outcome, reason, pull.reason)
    if not (landing and (landed := landing.candidate)):
        return {"events": [event]}
    seen = max(session.record.seen_ordinal, landed.ordinal)
    return {"events": [event], "landed": landed, "seen_ordinal": seen}


def _as_landing(session: Session, pull: PullRequest, now: int) -> Landing | None:
    """One that was merged or closed counts with what has landed or been kept out."""
    if pull.state not in ("merged", "closed") or pull.pushed is None:
        return None
    commit, pushed = pull.merge_commit, pull.pushed
    return Landing(
        id=pull.id,
        session_id=pull.session_id,
        repository=pull.repository,
        machine_id=session.record.project.machine_id,
        branch=pull.base,
        check_command="",
        setup_command=None,
        timeout_secs=0,
        squash=pull.squash,
        push=True,
        max_rounds=pull.max_rounds,
        profile_id=session.record.profile_id,
        model=model_of(session.snapshot.conversation),
        created_at_ms=pull.created_at_ms,
        state="landed" if commit else "failed",
        rounds=pull.rounds,
        reason=None if commit else "its pull request was closed",
        candidate=Landed(pull.base, commit, pushed.work, pushed.ordinal, now) if commit else None,
        ended_at_ms=now,
    )
