"""Seeing one entry through its turn and its check."""

import io
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from mjolnir.cli.app import App
from mjolnir.cli.follow import is_busy
from mjolnir.cli.limits import hold_in_words, stalling_hold
from mjolnir.cli.outcome import explanation, succeeded
from mjolnir.cli.race.ranking import Changes, Entry
from mjolnir.client.api import LONG_SILENCE_SECONDS, SILENCE_SECONDS, given, route
from mjolnir.client.errors import ClientError, OperationFailed
from mjolnir.protocol import Json


class Rules(NamedTuple):
    check: str
    check_seconds: int
    turn_seconds: int | None


class Status(NamedTuple):
    """`detail` changes often, so only a terminal shows it."""

    stage: str
    detail: str = ""


class Lane:
    def __init__(
        self, app: App, entry: Entry, rules: Rules, report: Callable[[Status], None]
    ) -> None:
        assert entry.session_id is not None
        self._app = app
        self._daemon = app.reconnecting_after(lambda: None)
        self._entry = entry
        self._session = entry.session_id
        self._rules = rules
        self._report = report
        self._is_late = False

    def run(self) -> Entry:
        """This blocks. A fault of the session's costs it the race, and leaves the others alone."""
        try:
            result = self._turn()
            self._learn(outcome=result["outcome"], elapsed_ms=result.get("elapsed_ms"))
            usage, spent = self._get("usage", limit=1), self._get("budget")
            self._learn(**cost_of(json.loads(usage), json.loads(spent)))
            if self._is_late and result["outcome"] == "cancelled":
                self._learn(problem=f"interrupted after {self._rules.turn_seconds} s")
            elif not succeeded(result):
                self._learn(problem=explanation(result))
            else:
                self._check()
        except ClientError as error:
            self._app.client.get("/daemon")  # If that has gone, the entry is not to blame.
            self._learn(problem=str(error))
        return self._entry

    def _turn(self) -> Json:
        deadline = threading.Timer(self._rules.turn_seconds or 0, self._interrupt)
        deadline.daemon = True
        if self._rules.turn_seconds:
            deadline.start()
        try:
            last = self._watch().get("last_turn_outcome", {}).get("accepted_ordinal")
        finally:
            deadline.cancel()
        result: Json = json.loads(self._daemon.wait(self._session, given(turn_id=last)))
        if succeeded(result) and "turn_id" not in result:
            raise OperationFailed("the agent was never given the task")
        return result

    def _watch(self) -> Json:
        """The session, once its turn and any retries or continuations are over."""
        status = Status("starting")
        latest = json.loads(self._get("transcript", limit=1))["latest_seq"]
        for event, data in self._daemon.live(self._session, latest):
            if event == "session":
                if not is_busy(data):
                    return data
                hold = stalling_hold(data)
                if hold and hold["reason"] == "budget" and data["chat_phase"] != "running":
                    raise OperationFailed(hold["message"])
                status = self._status_of(data, status)
            elif data["role"] == "tool" and status.stage == "working":
                status = Status("working", str(data["body"].get("title") or ""))
            self._report(status)
        raise OperationFailed("the session was destroyed")

    def _status_of(self, session: Json, before: Status) -> Status:
        if session.get("pending_elicitations"):
            return Status(f"needs an answer: {self._app.command_line('attach', self._session)}")
        if hold := stalling_hold(session):
            return Status(f"held {hold_in_words(hold)}")
        if session["lifecycle"] == "starting":
            return Status("starting", session.get("progress") or "")
        return before if before.stage == "working" else Status("working")

    def _interrupt(self) -> None:
        self._is_late = True
        # Whatever stops this is also met, and reported, by the watch.
        with suppress(ClientError):
            daemon = self._app.reconnecting_after(lambda: None)
            daemon.call("POST", route("sessions", self._session, "interrupt-turn"), {})

    def _check(self) -> None:
        self._report(Status("checking"))
        patch = self._get("diff", own_work=True)
        self._learn(changes=Changes.of(io.BytesIO(patch)))
        seconds, path = self._rules.check_seconds, route("sessions", self._session, "check")
        request = {"command": self._rules.check, "timeout_secs": seconds}
        checked = self._daemon.call("POST", path, request, seconds + SILENCE_SECONDS)
        self._learn(check=json.loads(checked))
        if self._entry.can_win:
            self._learn(check_changed_files=self._get("diff", own_work=True) != patch)

    def _get(self, what: str, **query: object) -> bytes:
        path = route("sessions", self._session, what, **query)
        return self._daemon.call("GET", path, timeout=LONG_SILENCE_SECONDS)

    def _learn(self, **facts: Any) -> None:
        self._entry = self._entry._replace(**facts)


def cost_of(usage: Json, spent: Json) -> Json:
    """The ledger's figures, so that all agents have the same prices and sub-agents count.

    They would flatter an agent that left out some of its tokens, so only its own price stands then.
    """
    own, coverage = usage.get("provider_session_cost") or {}, usage["coverage"]
    own_dollars = own["amount"] if own.get("currency") == "USD" else None
    if coverage["full_turn_reports"] != coverage["recorded_turns"] or not spent["spent_tokens"]:
        return {"dollars": own_dollars, "tokens": None}
    dollars = own_dollars if spent["unpriced_tokens"] else spent["spent_usd"]
    return {"dollars": dollars, "tokens": spent["spent_tokens"]}
