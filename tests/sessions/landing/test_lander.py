"""A fault that strikes once the branch has moved never makes a landing a failure."""

from sqlite3 import OperationalError
from types import SimpleNamespace

import pytest
from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.task import Clock

from mjolnir.model.errors import Failed, NoRoom, Unavailable
from mjolnir.sessions.landing.lander import Lander


def store_failure():
    error = Failed("the store could not be used")
    error.__cause__ = OperationalError()
    return error


def lander_after_the_move(clock, reads=(), writes_of_the_end=(), is_closing=False):
    """Each list holds the errors that come before it works."""
    reads, writes = list(reads), list(writes_of_the_end)
    candidate = SimpleNamespace(commit="c")
    landing = SimpleNamespace(id="l", branch="main", candidate=candidate, push=False)
    landing.state, landing.has_ended = "checking", False

    async def find(session, job, request):
        if reads:
            raise reads.pop()
        return {"has_landed": True}

    async def update(session, landing_id, state, reason):
        if state == "landed" and writes:
            raise writes.pop()
        landing.state, landing.reason, landing.has_ended = state, reason, state != "waiting"
        return landing

    using = SimpleNamespace(
        clock=clock, records=SimpleNamespace(update=update), bases=SimpleNamespace(run=find)
    )
    session = SimpleNamespace(record=SimpleNamespace(phase=SimpleNamespace(is_closing=is_closing)))
    return landing, Lander(using, session, landing, DeferredLock())


@pytest.mark.parametrize(
    "faults",
    [
        {"writes_of_the_end": [store_failure() for _ in range(3)]},
        {"reads": [NoRoom("the disk is full")] * 5},
        {"reads": [Unavailable("the host is down")] * 2, "is_closing": True},
    ],
)
def test_it_has_landed(faults):
    landing, lander = lander_after_the_move(clock := Clock(), **faults)
    ended = []
    Deferred.fromCoroutine(lander.run()).addBoth(ended.append)
    clock.pump([1] * 60)
    assert (ended, landing.state, landing.reason) == ([None], "landed", None)


def test_a_cancel_that_cannot_record_the_landing_fails():
    landing, lander = lander_after_the_move(Clock(), writes_of_the_end=[store_failure()])
    ended = []
    Deferred.fromCoroutine(lander.cancel()).addBoth(ended.append)
    assert (ended[0].type, landing.has_ended) == (Failed, False)


def test_a_cancel_that_cannot_read_the_branch_says_so():
    landing, lander = lander_after_the_move(Clock(), reads=[Unavailable("the host is down")])
    Deferred.fromCoroutine(lander.cancel())
    assert landing.state == "cancelled"
    assert "may have reached the branch" in landing.reason
