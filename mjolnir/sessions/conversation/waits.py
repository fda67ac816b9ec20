"""Waiting for a turn to end, or for a session to settle."""

from sqlite3 import Connection

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms, within
from mjolnir.model.errors import NotFound
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.turns import Turn, WaitOutcome
from mjolnir.model.waiting import Answer, WaitVerdict, answer, timed_out
from mjolnir.sessions.session import Session
from mjolnir.store.conversations import command_ending, load_turn
from mjolnir.store.database import Database
from mjolnir.store.transcript import turn_summary

_COMMAND_OUTCOMES: dict[str, WaitOutcome] = {"succeeded": "finished", "cancelled": "cancelled"}


@frozen
class TurnSummary:
    turn: Turn
    final_message: str | None = None
    tool_calls: int | None = None


class Waits:
    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database

    async def wait(
        self, session: Session, turn_id: int | None, seconds: int, return_on_input: bool
    ) -> TurnSummary | WaitVerdict:
        """A turn that is sent again is answered for by its retry."""

        def check(now: Snapshot) -> Answer | None:
            return answer(now, turn_id, return_on_input)

        async def follow() -> TurnSummary | WaitVerdict:
            nonlocal turn_id
            while True:
                found: Answer = await session.until(check)
                if isinstance(found, WaitVerdict):
                    return found
                if found.ordinal > session.cursor:
                    raise _no_such_turn(found.ordinal)
                report = await self._database.read(_report, session.id, found.ordinal)
                if isinstance(report, WaitVerdict) or report.turn.retried_as is None:
                    return report
                turn_id = report.turn.retried_as

        try:
            return await within(seconds, self._clock, follow())
        except TimeoutError:
            return timed_out(session.snapshot, turn_id, seconds, now_ms(self._clock))


def _report(db: Connection, session_id: str, ordinal: int) -> TurnSummary | WaitVerdict:
    if turn := load_turn(db, session_id, ordinal):
        if turn.number is None:
            return TurnSummary(turn)
        return TurnSummary(turn, *turn_summary(db, session_id, turn))
    # Other commands are given turn ids too, such as the one that clears the queue.
    if ending := command_ending(db, session_id, ordinal):
        outcome = _COMMAND_OUTCOMES.get(ending["outcome"], "error")
        return WaitVerdict(outcome, ending.get("message"), ordinal)
    raise _no_such_turn(ordinal)


def _no_such_turn(ordinal: int) -> NotFound:
    return NotFound(f"this session has no turn {ordinal}")
