import time

import pytest
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import Clock
from twisted.logger import capturedLogs

from mjolnir.concurrency import Signal, Tasks, uninterrupted, within
from tests.support.memory import result_of


def test_a_signal_wakes_in_order_and_skips_a_waiter_that_was_cancelled_meanwhile():
    signal, woken = Signal(), []
    first, second, third = (signal.wait() for _ in range(3))
    first.addCallback(lambda _: (woken.append("first"), second.cancel()))
    second.addErrback(lambda _: woken.append("cancelled"))
    third.addCallback(lambda _: woken.append("third"))
    signal.notify()
    signal.notify()
    assert woken == ["first", "cancelled", "third"]


def test_uninterrupted_work_finishes_before_its_caller_hears_of_the_cancellation():
    work, steps = Deferred(), []
    work.addCallback(steps.append)

    async def caller():
        await uninterrupted(work)
        steps.append("went on")

    calling = Deferred.fromCoroutine(caller())
    calling.cancel()
    assert steps == []
    work.callback("published")
    with pytest.raises(CancelledError):
        result_of(calling)
    assert steps == ["published"]


def test_a_deadline_is_told_apart_from_a_cancellation_and_leaves_no_timer():
    clock = Clock()
    late, dropped = (within(5, clock, Signal().until(bool)) for _ in range(2))
    dropped.cancel()
    clock.advance(5)
    with pytest.raises(TimeoutError):
        result_of(late)
    with pytest.raises(CancelledError):
        result_of(dropped)
    assert clock.getDelayedCalls() == []


def test_tasks_log_a_failure_and_stop_what_is_left():
    tasks, cleaned = Tasks(), []

    async def failing():
        raise ValueError

    async def endless():
        try:
            await Deferred()
        finally:
            cleaned.append(True)

    with capturedLogs() as logged:
        tasks.start("failing", failing())
        tasks.start("endless", endless())
        result_of(tasks.stop())
    assert [event["name"] for event in logged] == ["failing"]
    assert cleaned == [True]


@pytest.mark.parametrize(("counting_sleep", "left"), [(False, 20), (True, 0)])
def test_a_deadline_is_put_off_by_sleep_unless_that_counts(monkeypatch, counting_sleep, left):
    clock, failures = Clock(), []

    async def forever():
        await Deferred()

    within(30, clock, forever(), counting_sleep=counting_sleep).addErrback(failures.append)
    clock.advance(10)
    with monkeypatch.context() as woken:
        woken.setattr(time, "time", lambda now=time.time: now() + 3600)
        clock.advance(3600)
        clock.advance(max(left - 2, 0))
        assert bool(failures) == counting_sleep
        clock.advance(4)
    assert [each.type for each in failures] == [TimeoutError]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_task_is_stopped_even_by_a_caller_that_it_has_just_woken(is_nested):
    tasks, news, arrived, cleaned_up = Tasks(), Signal(), Deferred(), Deferred()

    async def announce():
        await arrived
        news.notify()

    async def work():
        try:
            await (within(9, Clock(), announce()) if is_nested else announce())
            await Deferred()
        finally:
            await cleaned_up

    async def stop_on_news():
        await news.wait()
        await tasks.stop()

    tasks.start("work", work())
    stopped = Deferred.fromCoroutine(stop_on_news())
    arrived.callback(None)
    assert (stopped.called, cleaned_up.called) == (False, False)
    cleaned_up.callback(None)
    assert stopped.called


def test_one_task_is_cancelled_even_by_a_caller_that_it_has_just_woken():
    news, arrived = Signal(), Deferred()

    async def work():
        await arrived
        news.notify()
        await Deferred()

    task = Tasks().start("work", work())
    news.wait().addCallback(lambda _: task.cancel())
    arrived.callback(None)
    assert task.called
