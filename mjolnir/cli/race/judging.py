"""Judging one entry: waiting for its turn, and running the check."""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation, succeeded
from mjolnir.cli.options.budgets import hold_in_words, stalling_hold
from mjolnir.cli.race.ranking import DiffSize, RaceEntry
from mjolnir.cli.sessions.following import is_busy, last_turn_id
from mjolnir.client.api import LONG_SILENCE_SECONDS, SILENCE_SECONDS, route
from mjolnir.client.errors import ClientError, OperationFailed
from mjolnir.client.json_object import read
from mjolnir.client.shapes import (
    BudgetView,
    Checked,
    CheckRequest,
    SessionView,
    Transcript,
    UsagePage,
    WaitReply,
)
from mjolnir.protocol import Json


class Rules(NamedTuple):
    check: str
    check_seconds: int
    turn_seconds: int | None


class EntryStatus(NamedTuple):
    """`detail` changes often, so only a terminal shows it."""

    stage: str
    detail: str = ""


class EntryJudge:
    def __init__(
        self, app: App, entry: RaceEntry, rules: Rules, report: Callable[[EntryStatus], None]
    ) -> None:
        assert entry.session_id is not None
        self._app = app
        self._daemon = app.new_reconnecting()
        self._entry = entry
        self._session = entry.session_id
        self._rules = rules
        self._report = report
        self._is_late = False

    def run(self) -> RaceEntry:
        """This blocks. A fault of the session's costs it the race, and leaves the others alone."""
        try:
            result = self._turn()
            self._learn(outcome=result.outcome, elapsed_ms=result.elapsed_ms)
            usage, spent = self._get("usage", limit=1), self._get("budget")
            self._learn(**cost_of(read(usage, UsagePage), read(spent, BudgetView)))
            if self._is_late and result.outcome == "cancelled":
                self._learn(problem=f"interrupted after {self._rules.turn_seconds} s")
            elif not succeeded(result):
                self._learn(problem=explanation(result))
            else:
                self._check()
        except ClientError as error:
            self._app.client.request("GET", "/daemon")  # If that has gone, no entry is to blame.
            self._learn(problem=str(error))
        return self._entry

    def _turn(self) -> WaitReply:
        deadline = threading.Timer(self._rules.turn_seconds or 0, self._interrupt)
        deadline.daemon = True
        if self._rules.turn_seconds:
            deadline.start()
        try:
            last = last_turn_id(self._watch())
        finally:
            deadline.cancel()
        result = self._daemon.outcome(self._session, last)
        if succeeded(result) and result.turn_id is None:
            raise OperationFailed("the agent was never given the task")
        return result

    def _watch(self) -> SessionView:
        """The session, once its turn and any retries or continuations are over."""
        status = EntryStatus("starting")
        latest = read(self._get("transcript", limit=1), Transcript).latest_seq
        for item, session in self._daemon.live(self._session, latest):
            if session:
                if not is_busy(session):
                    return session
                hold = stalling_hold(session)
                if hold and hold.reason == "budget" and session.chat_phase != "running":
                    raise OperationFailed(hold.message)
                status = self._status_of(session, status)
            elif item and item.role == "tool" and status.stage == "working":
                status = EntryStatus("working", str(item.body.get("title") or ""))
            self._report(status)
        raise OperationFailed("the session was destroyed")

    def _status_of(self, session: SessionView, before: EntryStatus) -> EntryStatus:
        if session.pending_elicitations:
            return EntryStatus(
                f"needs an answer: {self._app.command_line('attach', self._session)}"
            )
        if hold := stalling_hold(session):
            return EntryStatus(f"held {hold_in_words(hold)}")
        if session.lifecycle == "starting":
            return EntryStatus("starting", session.progress or "")
        return before if before.stage == "working" else EntryStatus("working")

    def _interrupt(self) -> None:
        self._is_late = True
        # Whatever stops this is also met, and reported, by the watch.
        with suppress(ClientError):
            daemon = self._app.new_reconnecting()
            daemon.call("POST", route("sessions", self._session, "interrupt-turn"), {})

    def _check(self) -> None:
        self._report(EntryStatus("checking"))
        patch = self._get("diff", own_work=True)
        self._learn(changes=DiffSize.of(io.BytesIO(patch)))
        seconds, path = self._rules.check_seconds, route("sessions", self._session, "check")
        request = CheckRequest(command=self._rules.check, timeout_secs=seconds)
        checked = self._daemon.call("POST", path, request, seconds + SILENCE_SECONDS)
        self._learn(check=read(checked, Checked))
        if self._entry.can_win:
            self._learn(check_changed_files=self._get("diff", own_work=True) != patch)

    def _get(self, what: str, **query: object) -> bytes:
        path = route("sessions", self._session, what, **query)
        return self._daemon.call("GET", path, timeout=LONG_SILENCE_SECONDS)

    def _learn(self, **facts: Any) -> None:
        self._entry = self._entry._replace(**facts)


def cost_of(usage: UsagePage, spent: BudgetView) -> Json:
    """The ledger's figures, so that all agents have the same prices and sub-agents count.

    They would flatter an agent that left out some of its tokens, so only its own price stands then.
    """
    own, coverage = usage.provider_session_cost, usage.coverage
    own_dollars = own.amount if own and own.currency == "USD" else None
    if coverage.full_turn_reports != coverage.recorded_turns or not spent.spent_tokens:
        return {"dollars": own_dollars, "tokens": None}
    dollars = own_dollars if spent.unpriced_tokens else spent.spent_usd
    return {"dollars": dollars, "tokens": spent.spent_tokens}
