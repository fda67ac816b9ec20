"""The runner and the machine, with chains whose steps the test decides."""

from sqlite3 import OperationalError
from types import SimpleNamespace

import pytest
from attrs import evolve
from twisted.internet.defer import Deferred

from mjolnir.model.errors import Conflict, Failed
from mjolnir.model.session import Phase
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Decision, Effect, Lifecycle, decide
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.lifecycle.set_up import SetupSteps
from mjolnir.sessions.registry import Registry
from mjolnir.store.sessions import unfinished_sessions
from tests.support.memory import result_of

INPUTS = [each for name, each in vars(Lifecycle).items() if not name.startswith("_")]


class Rig:
    """Each action is logged. One that is in `outcomes` waits for that Deferred, or raises it."""

    def __init__(self, memory):
        self.memory = memory
        self.session = memory.add_session()
        self.log, self.outcomes = [], {}
        a, b, c, d, e = (
            Step(name, name, self._action(name), self._action(f"undo {name}")) for name in "abcde"
        )
        stages = [Stage([a, b], Lifecycle.came_up), Stage([c], Lifecycle.put_away)]
        self.chains = {
            "suspend": Chain(stages, Lifecycle.put_away),
            "destroy": Chain([Stage([d], Lifecycle.broke)], Lifecycle.vanished),
            "checkpoint": Chain.side_operation([e]),
            "apply": Chain.side_operation([evolve(e, cancellable=False)]),
        }
        self.runner = Runner(memory.clock, memory.database, self.chains, memory.registry.forget)

    def _action(self, name):
        async def act(session, operation):
            self.log.append(name)
            self.parameters = operation.parameters
            if isinstance(outcome := self.outcomes.pop(name, None), Exception):
                raise outcome
            return outcome and await outcome

        return act

    def ask(self, given):
        return result_of(self.runner.request(self.session, given))

    def crash(self):
        """A new daemon, which knows only what is in the store."""
        memory, self.log = self.memory, []
        [(stored, operations)] = memory.read(unfinished_sessions)
        registry = Registry(memory.clock, memory.database, memory.feed)
        self.session = registry.load(stored)
        self.runner = Runner(memory.clock, memory.database, self.chains, registry.forget)
        self.runner.carry_on(self.session, operations)

    def fill_the_store(self, is_full=True):
        self.memory.database._connection().execute(f"PRAGMA query_only = {is_full}")
        self.memory.clock.advance(60)

    def hang(self, name):
        self.outcomes[name] = waiting = Deferred()
        return waiting


@pytest.fixture
def rig(memory):
    return Rig(memory)


@pytest.mark.parametrize("phase", Phase)
def test_the_table_answers_every_input_and_a_refusal_changes_nothing(phase):
    for given in INPUTS:
        decision = decide(phase, given)
        assert decision.effect is not Effect.REFUSE or decision.phase is phase
        assert (decision.effect is Effect.REFUSE) == bool(decision.reason)


@pytest.mark.parametrize("given", INPUTS)
def test_only_destroy_destroys_and_nothing_comes_back_from_it(given):
    assert decide(Phase.DESTROYED, given).phase is Phase.DESTROYED
    reaching = [phase for phase in Phase if decide(phase, given) == Decision(Phase.DESTROYED)]
    assert set(reaching) <= {Phase.DESTROYING, Phase.DESTROYED}


@pytest.mark.parametrize(
    ("failing", "log", "phase"),
    [
        ([], ["a", "b", "c"], Phase.SUSPENDED),
        (["b"], ["a", "b", "undo b", "undo a"], Phase.RUNNING),
        (["c"], ["a", "b", "c", "undo c"], Phase.SUSPENDED),
        (["b", "undo b"], ["a", "b", "undo b"], Phase.FAILED),
    ],
)
def test_a_failure_undoes_its_own_stage_and_is_recorded(rig, failing, log, phase):
    rig.outcomes = {name: Failed(f"<{name}>") for name in failing}
    rig.ask(Lifecycle.suspend)
    assert (rig.log, rig.session.record.phase) == (log, phase)
    assert all(f"<{name}>" in rig.session.record.error for name in failing)
    assert not any(operations for _, operations in rig.memory.read(unfinished_sessions))


def test_after_a_crash_the_step_under_way_is_repeated_with_what_earlier_ones_learned(rig):
    first = rig.hang("a")
    rig.hang("b")
    rig.ask(Lifecycle.suspend)
    first.callback({"found": 1})
    rig.crash()
    assert (rig.log, rig.parameters) == (["b", "c"], {"found": 1})


def test_a_project_with_no_setup_command_is_not_said_to_be_running_one(rig, monkeypatch):
    setup = SetupSteps(None, None, None, SimpleNamespace(attach=lambda session: None))
    first = rig.chains["suspend"].steps_from(None)[0]
    steps = [first, setup.finish, *setup.verdict.steps]
    rig.chains["suspend"] = Chain([Stage(steps, Lifecycle.broke)], Lifecycle.put_away)
    reported = []
    monkeypatch.setattr(rig.session, "report", reported.append)
    rig.ask(Lifecycle.suspend)
    assert (list(filter(None, reported)), rig.session.record.phase) == (["a"], Phase.SUSPENDED)


def test_after_a_crash_undoing_carries_on_backwards(rig):
    rig.outcomes["b"] = Failed("no")
    rig.hang("undo a")
    rig.ask(Lifecycle.suspend)
    rig.crash()
    assert (rig.log, rig.session.record.error) == (["undo a"], "no")


def test_a_repeated_request_joins_and_a_stronger_one_waits_for_the_undoing(rig):
    step, undoing = rig.hang("b"), rig.hang("undo a")
    run = rig.ask(Lifecycle.suspend)
    assert rig.ask(Lifecycle.suspend) is run
    rig.ask(Lifecycle.destroy)
    assert (step.called, rig.log) == (True, ["a", "b", "undo b", "undo a"])
    with pytest.raises(Conflict, match="being destroyed"):
        rig.ask(Lifecycle.suspend)
    undoing.callback(None)
    assert (rig.log[-1], rig.session.snapshot.is_gone) == ("d", True)
    with pytest.raises(Conflict, match="gave way"):
        result_of(run.outcome())


def test_side_operations_queue_and_a_crash_undoes_them(rig):
    rig.hang("e")
    for _ in range(2):
        result_of(rig.runner.side_operation(rig.session, "checkpoint"))
    assert rig.log == ["e"]
    rig.crash()
    assert (rig.log, rig.session.record.error) == (["undo e"], None)


def test_a_daemon_that_stops_undoes_nothing(rig):
    rig.hang("b")
    rig.ask(Lifecycle.suspend)
    result_of(rig.runner.stop())
    assert rig.log == ["a", "b"]
    rig.crash()
    assert rig.session.record.phase is Phase.SUSPENDED


@pytest.mark.parametrize(
    ("waiting", "log", "phase"),
    [
        ("a", ["a", "b", "c"], Phase.SUSPENDED),
        ("c", ["a", "b", "c"], Phase.SUSPENDED),
        ("undo b", ["a", "b", "undo b", "undo a"], Phase.RUNNING),
    ],
)
def test_a_full_store_delays_an_operation_and_changes_nothing_else(rig, waiting, log, phase):
    if phase is Phase.RUNNING:
        rig.outcomes["b"] = Failed("no")
    step = rig.hang(waiting)
    rig.ask(Lifecycle.suspend)
    rig.fill_the_store()
    step.callback(None)
    assert "the store could not be used" in rig.session.snapshot.progress
    rig.fill_the_store(False)
    assert (rig.log, rig.session.record.phase) == (log, phase)


def test_an_undo_that_the_store_fails_is_tried_again(rig):
    rig.outcomes = {"b": Failed("no"), "undo b": Failed("the store could not be used")}
    rig.outcomes["undo b"].__cause__ = OperationalError()
    rig.ask(Lifecycle.suspend)
    rig.memory.clock.advance(60)
    assert (rig.session.record.phase, rig.session.record.error) == (Phase.RUNNING, "no")


def test_a_full_store_keeps_no_side_operation_from_cleaning_up_or_answering(rig):
    step = rig.hang("e")
    run = result_of(rig.runner.side_operation(rig.session, "checkpoint"))
    rig.fill_the_store()
    step.errback(Failed("no room"))
    with pytest.raises(Failed, match="no room"):
        result_of(run.outcome())
    rig.fill_the_store(False)
    assert (rig.log, rig.runner.under_way(rig.session)) == (["e", "undo e"], [])


def test_a_step_that_cannot_be_cancelled_ends_and_is_reported_as_it_ended(rig):
    step = rig.hang("e")
    run = result_of(rig.runner.side_operation(rig.session, "apply"))
    rig.ask(Lifecycle.destroy)
    assert rig.log == ["e"]
    step.callback({"applied": True})
    assert (result_of(run.outcome()), rig.log) == ({"applied": True}, ["e", "d"])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("step = 'polish'", "suspend at the step 'polish'"),
        ("kind = 'hibernate'", "hibernate"),
        ("parameters = '{'", "unreadable suspend"),
    ],
)
def test_an_operation_of_another_version_fails_its_session_and_not_its_lane(rig, change, named):
    rig.hang("a")
    rig.ask(Lifecycle.suspend)
    rig.memory.write(lambda db: db.execute(f"UPDATE operations SET {change}"))
    rig.crash()
    assert (rig.session.record.phase, rig.log) == (Phase.FAILED, [])
    assert named in rig.session.snapshot.fault
    result_of(rig.ask(Lifecycle.suspend).outcome())
    assert rig.session.record.phase is Phase.SUSPENDED


def test_a_queue_is_kept_only_while_it_has_work(rig):
    waiting = rig.hang("a")
    rig.ask(Lifecycle.suspend)
    assert len(rig.runner._queues) == 1
    waiting.callback(None)
    with pytest.raises(Conflict):
        rig.ask(Lifecycle.restart)
    assert (rig.runner.under_way(rig.session), rig.runner._queues) == ([], {})
