import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.model.tokens import Tokens
from mjolnir.monitor import events as e
from mjolnir.monitor.reading import Reading, Surroundings, dump, fold, load, next_change, state_of
from tests.support.following import NOW, FlatPrices

GO, END = e.Prompted("Go"), e.TurnFinished()
BASH, EDIT = e.ToolOpened("a", "Bash"), e.ToolOpened("b", "Edit")
HOOK = e.PermissionAsked(by_hook=True)
OWN_HOOK = e.PermissionAsked(by_hook=True, caller=e.Caller("", "Bash"))
RETRY, FAILURE = e.Errored("Busy", phase="retrying"), e.Errored("No", phase="terminal")
MARKED_QUESTION = e.Said('<!-- {"marker": "irrlicht-question", "question": "Ship it"} -->')


def after(*news, start=None):
    return fold(start or Reading(), news, NOW, FlatPrices())


CASES = {
    "no turn yet": ([e.Described(cwd="/")], "ready"),
    "a prompt": ([GO], "working"),
    "a finished turn": ([GO, BASH, e.Said("Done."), END], "ready"),
    "an unsure end with a tool open": ([GO, BASH, e.TurnFinished(explicit=False)], "working"),
    "a sub-agent outlasts the turn": ([GO, e.ToolOpened("a", "Agent"), END], "working"),
    "a question under way": ([GO, e.Said("Which?")], "working"),
    "a closing question": ([GO, e.Said("Which?"), END], "waiting"),
    "the last turn's question": ([GO, e.Said("Which?"), END, GO, END], "ready"),
    "an interrupted question": ([GO, e.Said("Which?"), e.Interrupted(), END], "ready"),
    "a hook's interrupt": ([GO, BASH, e.Interrupted(call="a")], "ready"),
    "heard after the next prompt": ([GO, BASH, GO, e.Interrupted(call="a")], "working"),
    "a marked question": ([GO, e.Said("Done."), MARKED_QUESTION, END], "waiting"),
    "a tool that asks": ([GO, e.ToolOpened("a", "ask_user")], "waiting"),
    "a hook's prompt": ([GO, BASH, HOOK], "waiting"),
    "answered": ([GO, BASH, HOOK, e.PermissionAnswered(by_hook=True)], "working"),
    "a sub-agent's tool ends": (
        [GO, BASH, OWN_HOOK, e.PermissionAnswered(by_hook=True, caller=e.Caller("child", "Bash"))],
        "waiting",
    ),
    "the asking tool ends": (
        [GO, BASH, OWN_HOOK, e.PermissionAnswered(by_hook=True, caller=e.Caller("", "Bash"))],
        "working",
    ),
    "another tool ends": ([GO, BASH, EDIT, HOOK, e.ToolClosed("b")], "waiting"),
    "its own tool ends": (
        [GO, BASH, EDIT, e.PermissionAsked("a", by_hook=True), e.ToolClosed("a")],
        "working",
    ),
    "a hook ahead of the transcript": (
        [HOOK, e.Prompted(at=NOW - 1), EDIT, e.ToolClosed("b"), e.ToolOpened("a", "x", at=NOW - 1)],
        "waiting",
    ),
    "a prompt after a hook": ([BASH, HOOK, e.Prompted(at=NOW + 1)], "working"),
    "a last message heard twice": ([GO, e.Said("Done."), END, e.Said("Done.")], "ready"),
    "one of two prompts answered": (
        [GO, e.PermissionAsked("1"), e.PermissionAsked("2"), e.PermissionAnswered("1")],
        "waiting",
    ),
    "compacting": ([GO, e.Said("Which?"), END, e.CompactionBegan()], "working"),
    "compacted": ([GO, END, e.CompactionBegan(), END], "ready"),
    "retrying": ([GO, RETRY], "error"),
    "recovered": ([GO, RETRY, BASH], "working"),
    "a retry, then the end": ([GO, RETRY, END], "ready"),
    "a failure, then the end": ([GO, HOOK, FAILURE, END, e.WentIdle()], "error"),
    "a failure, then a prompt": ([GO, FAILURE, GO], "working"),
    "idle after a turn": ([GO, END, e.WentIdle()], "ready"),
    "idle within a turn": ([GO, e.WentIdle()], "waiting"),
    "denied": ([GO, BASH, e.ToolClosed("a", denied=True)], "ready"),
    "denied, and it goes on": ([GO, BASH, e.ToolClosed("a", denied=True), e.Worked()], "working"),
    "a sub-agent without a file": ([GO, e.ChildStarted("c"), END], "working"),
    "which is interrupted": ([GO, e.ChildStarted("c"), e.Interrupted()], "ready"),
}


@pytest.mark.parametrize("case", CASES)
def test_state(case):
    news, state = CASES[case]
    assert state_of(after(*news), NOW) == state


@pytest.mark.parametrize(
    ("news", "around", "seconds", "states"),
    [
        ([GO, EDIT], {}, 30, ["working", "waiting"]),
        ([GO, HOOK], {}, 12 * 3600, ["waiting", "working"]),
        ([e.CompactionBegan()], {}, 300, ["working", "ready"]),
        ([GO, e.Said("Which?")], {"silence_ends_turn": 1.5}, 1.5, ["working", "waiting"]),
        ([GO, e.Said("Which?")], {"is_child": True}, 90, ["working", "ready"]),
    ],
)
def test_time_alone_changes_the_state_when_foretold(news, around, seconds, states):
    reading, around, then = after(*news), Surroundings(**around), NOW + seconds
    assert next_change(reading, NOW, around) == then
    assert [state_of(reading, at, around) for at in (then - 0.1, then)] == states
    assert next_change(reading, then, around) is None


def test_work_elsewhere_holds_a_finished_turn():
    reading = after(GO, e.ChildStarted("c", "process"), END)
    assert state_of(reading, NOW) == "ready"
    assert state_of(reading, NOW, Surroundings(has_live_background=True)) == "working"
    assert state_of(reading, NOW, Surroundings(busy_children=[after(GO)])) == "working"


def test_a_child_is_finished_by_its_parent_unless_it_has_worked_since():
    around = [Surroundings(is_child=True, ended_at=at) for at in (NOW, NOW - 5)]
    assert [state_of(after(GO, BASH), NOW, each) for each in around] == ["ready", "working"]


ANY_EVENT = st.sampled_from(
    [
        *dict.fromkeys(event for news, _ in CASES.values() for event in news),
        e.Used("1", Tokens(1, 9), "gemini"),
        e.Used("1", Tokens(1, 159), cost_usd=0.1),
        e.QuotaRead(Quota((QuotaWindow(1.5, 300),), 1, credits={"balance": "1"})),
        e.TaskChanged(e.ListedStep("1", "Read", "completed")),
        e.Estimated(3, 1),
        e.ChildEnded("c"),
        e.Restarted(),
    ]
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(ANY_EVENT, max_size=8), max_size=6))
def test_folding_is_pure_and_survives_being_stored(batches):
    reading = Reading()
    for batch in batches:
        before = orjson.dumps(dump(reading))
        stored = orjson.dumps(dump(after(*batch, start=reading)))
        assert orjson.dumps(dump(reading)) == before
        reading = load(orjson.loads(stored))
    assert reading == after(*(event for batch in batches for event in batch))


def test_a_reading_stops_growing():
    def size(turns):
        reading = Reading()
        for name in map(str, range(10_000, 10_000 + turns)):
            used = e.Used(name, Tokens(1, cache_write_5m=1))
            news = [GO, used, e.Said(name), e.ChildStarted(name), e.ChildEnded(f"x{name}"), END]
            reading = after(*news, e.TaskChanged(e.ListedStep(name, name)), start=reading)
        return len(orjson.dumps(dump(reading)))

    assert size(500) < size(250) + 100


def test_another_version_is_not_loaded():
    assert load({**dump(Reading()), "version": 2}) is None
