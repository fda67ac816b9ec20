import pytest

from mjolnir.notify.announcer import Announcer, NoticeSource
from mjolnir.notify.notices import SessionSummary

LAPTOP = NoticeSource("laptop")
SETTLE = None


def at(state, turns=0, fields=(), **metrics):
    metrics["completed_turns"] = turns
    return SessionSummary.of(
        {"session_id": "s", "state": state, "metrics": metrics, **dict(fields)}
    )


def asking(question):
    return at("waiting", fields={"managed": True}, question_headline=question)


class Listener:
    def __init__(self, memory):
        self.clock, self.events = memory.clock, []
        self.announcer = Announcer(memory.clock, memory.database, lambda: 2, self.announce)

    async def announce(self, audience, notice):
        self.events.append(notice.event)

    def after(self, *steps):
        for step in (*steps, SETTLE):
            if step is SETTLE:
                self.clock.advance(2)
            else:
                self.announcer.see(LAPTOP, step)
        return self.events


STORIES = {
    "a turn": ([at("working"), SETTLE, at("ready", 1), SETTLE, at("ready", 1)], ["finished"]),
    "a turn too quick to see": ([at("ready"), SETTLE, at("ready", 1)], ["finished"]),
    "an idle session is found": ([at("ready", 5)], []),
    "a pause between tools": ([at("working"), at("ready", 1), at("working", 1)], []),
    "a question answered at once": ([at("working"), at("waiting"), at("working")], []),
    "a question whose words come late": (
        [at("waiting"), SETTLE, at("waiting", question_headline="Which?")],
        ["waiting"],
    ),
    "the same permission twice": (
        [at("waiting"), SETTLE, at("working"), at("waiting")],
        ["waiting", "waiting"],
    ),
    "one form after another": ([asking("a"), SETTLE, asking("b")], ["waiting", "waiting"]),
    "a question that lapses": ([at("waiting", 1), SETTLE, at("ready", 1)], ["waiting"]),
    "an interrupted turn": ([at("working"), at("ready", 1, last_was_user_interrupt=True)], []),
    "retries, and then a failure": (
        [at("error", session_error={"phase": "retrying"}), SETTLE, at("error")],
        ["failed"],
    ),
    "a sub-agent ends": ([at("working"), at("ready", 1, {"parent_session_id": "p"})], []),
    "a held session": (
        [at("working"), at("ready", 1, {"quiet": True}), SETTLE, at("ready", 1)],
        [],
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_what_is_announced(memory, story):
    steps, expected = STORIES[story]
    assert Listener(memory).after(*steps) == expected


def test_a_restart_repeats_nothing_and_misses_nothing(memory):
    assert Listener(memory).after(at("waiting", 1)) == ["waiting"]
    assert Listener(memory).after(at("waiting", 1), SETTLE, at("working", 1)) == []
    assert Listener(memory).after(at("ready", 2)) == ["finished"]


@pytest.mark.parametrize(("state", "expected"), [("ready", ["finished"]), ("waiting", [])])
def test_a_session_that_goes_has_its_ending_told_but_not_its_question(memory, state, expected):
    listener = Listener(memory)
    listener.after(at("working"))
    listener.announcer.see(LAPTOP, at(state, 1))
    listener.announcer.lose(LAPTOP, "s")
    assert listener.after() == expected


def test_what_happens_while_the_store_cannot_be_written_is_announced_once_it_can(memory):
    def allow_writes(is_allowed):
        memory.read(lambda db: db.execute(f"PRAGMA query_only = {not is_allowed}"))

    listener = Listener(memory)
    allow_writes(False)
    assert listener.after(at("working"), at("ready", 1)) == []
    allow_writes(True)
    assert listener.after(SETTLE, SETTLE) == ["finished"]
