"""A landing and a task wait for a store that cannot be written, and then go on."""

from sqlite3 import OperationalError
from types import SimpleNamespace

import pytest
from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.task import Clock

from mjolnir.backlog.task_runner import TaskRunner
from mjolnir.model.errors import Failed
from mjolnir.sessions.landing.lander import Lander

ROOM_AT = 60


def store_of(clock, record, ending):
    async def write(*about, **changes):
        if clock.seconds() < ROOM_AT:
            raise Failed("the disk is full") from OperationalError()
        record.state, record.has_ended = changes.get("state", ending), True
        return record

    return write


def landing(clock):
    async def push(*request):
        pass

    record = SimpleNamespace(id="l", branch="main", state="pushing", has_ended=False)
    records = SimpleNamespace(update=store_of(clock, record, None))
    using = SimpleNamespace(clock=clock, records=records, bases=SimpleNamespace(run=push))
    session = SimpleNamespace(record=SimpleNamespace(phase=SimpleNamespace(is_closing=False)))
    return record, Lander(using, session, record, DeferredLock()).run()


def task(clock):
    record = SimpleNamespace(state="queued", run=None, has_ended=False)
    write = store_of(clock, record, "done")
    records = SimpleNamespace(tasks={"t": record}, update=write)
    using = SimpleNamespace(clock=clock, records=records, launcher=SimpleNamespace(launch=write))
    return record, TaskRunner(using, "t").run("profile")


@pytest.mark.parametrize(("start", "state"), [(landing, "landed"), (task, "done")])
def test_it_goes_on_once_there_is_room(start, state):
    clock = Clock()
    record, work = start(clock)
    ended = []
    Deferred.fromCoroutine(work).addBoth(ended.append)
    clock.pump([1] * (ROOM_AT - 1))
    assert not ended
    clock.pump([1] * 20)
    assert (ended, record.state) == ([None], state)
