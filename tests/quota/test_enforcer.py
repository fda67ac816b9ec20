"""Holds and recoveries on a fake clock, with real SQLite and a worker that only keeps a journal."""

from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from twisted.internet.defer import maybeDeferred, succeed

from mjolnir.concurrency import Signal
from mjolnir.config import Profile
from mjolnir.ledger.prices import Prices
from mjolnir.ledger.service import Ledger
from mjolnir.model.errors import Conflict
from mjolnir.model.holds import Budget
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.model.snapshot import RelayView
from mjolnir.protocol.state import UNREVIEWED
from mjolnir.quota.budgets import Budgets
from mjolnir.quota.enforcer import LimitEnforcer
from mjolnir.quota.login_recovery import LoginRecoverer
from mjolnir.quota.readings import Readings
from mjolnir.quota.recovery import QuotaRecoverer
from mjolnir.quota.rules import STALE_SECONDS
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.conversation.prompts import Prompts
from tests.support.memory import Journal, result_of

# Noon in Berlin, on a day of 23 hours.
NOON = 1774778400
TOKENS = {"scope": "turn", "input_tokens": 100, "output_tokens": 20, "total_tokens": 120}


class Logins:
    def __init__(self):
        self.changed = Signal()
        self.sign_in("first")

    def sign_in(self, token, expires_at=None):
        self._found = {"files": {"it": token}, "login": "it", "expires_at": expires_at}
        self.changed.notify()

    async def deliver(self, session):
        return self._found

    def look_again(self, profile_id):
        pass


class Rig:
    """One session, its worker, and the parts of a daemon that keep its gate."""

    def __init__(self, memory):
        self.memory, self.clock, self.sent = memory, memory.clock, []
        self.clock.advance(NOON)
        self._journal, self._known = Journal(), {}
        self.session = memory.add_session()
        self.session.relay_changed(RelayView("connected"))
        self._write(self._journal("agent_ready", native_id="native", resumed=False))
        self.logins = Logins()
        self.start()

    def start(self):
        clock, database, registry = self.clock, self.memory.database, self.memory.registry
        config = SimpleNamespace(
            profiles={"profile": Profile("profile", "claude", reserve_percent=10)},
            continuation=SimpleNamespace(enabled=True),
        )
        configuration = Configuration(config, lambda: config, maybeDeferred)
        prices, zone = Prices(clock, maybeDeferred, dict), ZoneInfo("Europe/Berlin")
        ledger = Ledger(clock, database, prices, zone, lambda: succeed(None))
        self.prompts = Prompts(clock, database, self, None, None)
        self.readings = Readings(clock, database)
        self.budgets = Budgets(clock, database, registry, ledger)
        recovery = QuotaRecoverer(clock, configuration, self.readings, self.prompts, None)
        followed = (registry, self.memory.feed, self, self.readings, self.budgets, recovery)
        self.enforcer = LimitEnforcer(
            clock,
            configuration,
            *followed,
            LoginRecoverer(clock, configuration, self.logins, self.prompts),
        )
        for part in (self.readings, self.budgets, self.enforcer):
            part.start()
        self.pass_time(1)

    def stop(self):
        for part in (self.enforcer, self.readings):
            result_of(part.stop())
        assert not self.clock.getDelayedCalls()

    def pass_time(self, seconds):
        self.clock.pump([seconds - 0.5, 0.25, 0.25])

    def read(self, percent, resets_in):
        now = int(self.clock.seconds())
        reading = Quota((QuotaWindow(percent, 300, now + resets_in),), now)
        result_of(self.readings.note("profile:profile", reading))

    def prompt(self, text):
        result_of(self.prompts.send(self.session, text, None, queue=True))

    def end_turn(self, kind="completed", **fields):
        turn = self.session.snapshot.conversation.state.turn
        self._write(self._journal.ended(turn.command_id, kind) | fields)
        self.pass_time(1)

    def run_out_of_quota(self, resets_in):
        reset_ms = (int(self.clock.seconds()) + resets_in) * 1000
        recovery = {"notice": "Later", "reset_at_ms": reset_ms, "resume_at_ms": reset_ms + 60_000}
        self.end_turn(outcome={"kind": "failed", "reason": "quota_limit"}, quota_recovery=recovery)

    def meet_expired_login(self):
        limit = {"command_id": f"limit-{len(self.sent)}", "kind": "limit", "purpose": UNREVIEWED}
        result_of(self.submit(self.session, limit))
        self.end_turn(outcome={"kind": "failed", "reason": "login_expired"})

    async def submit(self, session, command, seconds=None):
        name, journal = command["command_id"], self._journal
        if name not in self._known:
            records = [journal("accepted", command=command, digest="digest")]
            self._known[name] = journal.ordinal, command.get("text")
            if command["kind"] == "release":
                for ended in (command["target"], name):
                    records.append(journal("command_ended", command_id=ended, outcome="succeeded"))
            self._write(*records)
        return self._known[name][0]

    def _write(self, *records):
        at = int(self.clock.seconds() * 1000)
        result_of(self.session.store([record | {"at": at} for record in records]))
        state = self.session.snapshot.conversation.state
        if state.queue and not state.turn and not state.open("limit"):
            self.sent.append(self._known[state.queue[0]][1])
            self._write(self._journal("turn_started", command_id=state.queue[0]))


@pytest.fixture
def rig(memory):
    rig = Rig(memory)
    yield rig
    rig.stop()


@pytest.mark.parametrize("down_for", [0, 30, 3600])
def test_a_prompt_held_by_the_reserve_is_sent_once_at_the_reset(rig, down_for):
    rig.read(95, resets_in=60)
    rig.prompt("work")
    rig.stop()
    rig.clock.advance(down_for)
    rig.start()
    if down_for < 60:
        rig.pass_time(58 - down_for)
        assert (rig.sent, rig.session.snapshot.hold.until_ms) == ([], (NOON + 61) * 1000)
        rig.pass_time(2)
    assert (rig.sent, rig.session.snapshot.hold) == (["work"], None)
    rig.end_turn()
    assert (rig.sent, rig.clock.getDelayedCalls()) == (["work"], [])


def test_a_hold_ends_when_its_reading_goes_stale(rig):
    rig.read(95, resets_in=86400)
    rig.prompt("work")
    rig.pass_time(STALE_SECONDS - 1)
    assert rig.sent == []
    rig.pass_time(2)
    assert rig.sent == ["work"]


def test_a_review_that_fails_is_tried_again(rig):
    async def refuse(session, command):
        del rig.submit
        raise Conflict("its worker cannot be reached")

    rig.read(95, resets_in=60)
    rig.prompt("work")
    rig.submit = refuse
    rig.clock.advance(60)
    rig.pass_time(10)
    assert (rig.sent, "submit" in vars(rig)) == (["work"], False)


def test_a_profile_that_would_hold_a_prompt_is_ranked_as_spent(rig):
    rig.read(95, resets_in=60)
    reserves = [Profile("profile", "claude", reserve_percent=percent) for percent in (1, 10)]
    left = [rig.readings.for_ranking(profile)[0].remaining for profile in reserves]
    assert left == [pytest.approx(0.05), 0]


def test_a_new_turn_continues_a_minute_after_the_reset_and_only_once(rig):
    rig.prompt("work")
    rig.run_out_of_quota(resets_in=600)
    rig.stop()
    rig.start()
    rig.pass_time(657)
    assert rig.sent == ["work"]
    rig.pass_time(2)
    rig.stop()
    rig.start()
    rig.end_turn()
    assert [text.split()[0] for text in rig.sent] == ["work", "[continuation]"]


def test_what_was_queued_behind_a_quota_stop_waits_for_the_reset_and_follows_the_work(rig):
    for text in ("work", "second", "third"):
        rig.prompt(text)
    rig._write(rig._journal.accepted("review", "limit", purpose="limit_review"))
    rig.run_out_of_quota(resets_in=600)
    rig.pass_time(630)
    assert (rig.sent, rig.session.snapshot.hold.reason) == (["work"], "quota")
    rig.pass_time(40)
    for _ in range(3):
        rig.end_turn()
    assert [text.split()[0] for text in rig.sent] == ["work", "[continuation]", "second", "third"]


def test_another_prompt_takes_the_place_of_a_recovery(rig):
    rig.prompt("work")
    rig.run_out_of_quota(resets_in=600)
    rig.prompt("never mind")
    rig.pass_time(600)
    rig.end_turn()
    rig.pass_time(600)
    assert rig.sent == ["work", "never mind"]


def test_a_daily_budget_holds_until_local_midnight(rig):
    result_of(rig.budgets.set_daily("workspace", Budget(tokens=120)))
    rig.prompt("first")
    rig.end_turn(usage=TOKENS)
    rig.prompt("second")
    assert rig.session.snapshot.hold.until_ms == (NOON + 12 * 3600) * 1000
    rig.pass_time(12 * 3600 - 3)
    assert rig.sent == ["first"]
    rig.pass_time(2)
    assert rig.sent == ["first", "second"]


def test_an_unpriced_model_cannot_slip_under_a_budget_in_dollars(rig):
    result_of(rig.budgets.set_own(rig.session, Budget(usd=5)))
    rig.prompt("first")
    rig.end_turn(usage=TOKENS)
    rig.prompt("second")
    assert "no price" in rig.session.snapshot.hold.message
    result_of(rig.budgets.set_own(rig.session, Budget(usd=5, tokens=1000)))
    rig.pass_time(1)
    assert rig.sent == ["first", "second"]


@pytest.mark.parametrize(("expires_at", "tries"), [(NOON, 0), (None, 1)])
def test_an_expired_login_holds_the_queue_until_there_is_another(rig, expires_at, tries):
    rig.logins.sign_in("first", expires_at)
    rig.prompt("work")
    rig.prompt("next")
    for _ in range(1 + tries):
        rig.meet_expired_login()
    rig.stop()
    rig.start()
    assert "held until you sign in" in str(rig.session.snapshot.stalled_by)
    assert len(rig.sent) == 1 + tries
    rig.logins.sign_in("second")
    rig.pass_time(1)
    rig.end_turn()
    assert [each.split()[0] for each in rig.sent[1 + tries :]] == ["[continuation]", "next"]
