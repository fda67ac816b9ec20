"""Landings as they are stored. Each change is committed, and then announced."""

from functools import partial
from typing import Any

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, now_ms, uninterrupted
from mjolnir.model.errors import NotFound
from mjolnir.model.events import command_ended
from mjolnir.model.landing import ENDED_STATES, Landing
from mjolnir.protocol.outcomes import CommandOutcome
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.landings import LANDINGS, add_landings, recent_landings, unfinished_landings

_OUTCOMES: dict[str, CommandOutcome] = {"landed": "succeeded", "cancelled": "cancelled"}


class LandingRecords:
    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database
        self.changed = Signal()
        self.version = 0
        self.unfinished: dict[str, Landing] = {}

    def load(self) -> None:
        stored = self._database.read_at_startup(unfinished_landings)
        self.unfinished = {each.id: each for each in stored}

    async def find(self, landing_id: str) -> Landing:
        if not (found := await self._database.read(LANDINGS.select, "id = ?", landing_id)):
            raise NotFound(f"there is no landing {landing_id[:80]!r}")
        return found[0]

    async def recent(self, session_id: str | None) -> list[Landing]:
        return await self._database.read(recent_landings, session_id)

    async def ended(self) -> list[Landing]:
        return await self._database.read(LANDINGS.select, "state IN ('landed', 'failed')")

    async def add(self, landings: list[Landing]) -> None:
        await self._database.write(add_landings, landings)
        for each in landings:
            self._publish(each)

    async def update(self, session: Session, landing_id: str, **changes: Any) -> Landing:
        """Its end is stored together with the session's event, and with its word `landed`."""
        return await uninterrupted(self._update(session, self.unfinished[landing_id], changes))

    async def _update(self, session: Session, old: Landing, changes: dict[str, Any]) -> Landing:
        now, state = now_ms(self._clock), changes.get("state")
        changes |= {
            "revision": old.revision + 1,
            "ended_at_ms": now if state in ENDED_STATES else None,
        }
        new, store = (
            evolve(old, **changes),
            partial(LANDINGS.update, row_id=old.id, changes=changes),
        )
        own: dict[str, Any] = {}
        if new.candidate and state in ("pushing", "landed"):
            seen = max(session.record.seen_ordinal, new.candidate.ordinal)
            own |= {"landed": evolve(new.candidate, at_ms=now), "seen_ordinal": seen}
        if new.has_ended:
            outcome = _OUTCOMES.get(new.state, "failed")
            reason = "requested_cancellation" if outcome == "cancelled" else "command_failed"
            own["events"] = [
                command_ended(now, "daemon", new.id, "land", outcome, reason, new.reason)
            ]
        await (session.commit(store, **own) if own else self._database.write(store))
        self._publish(new)
        return new

    def _publish(self, landing: Landing) -> None:
        self.unfinished[landing.id] = landing
        if landing.has_ended:
            del self.unfinished[landing.id]
        self.version += 1
        self.changed.notify()
