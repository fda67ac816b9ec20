"""A timer waits as long as it was asked to, though the clock is set back meanwhile."""

from twisted.internet.selectreactor import SelectReactor

from mjolnir.daemon.timers import keep_timers_steady


def test_timers_keep_their_delays_when_the_clock_goes_back():
    reactor, fired, now = SelectReactor(), [], {"day": 10_000, "monotonic": 0}
    reactor.seconds = lambda: now["day"]
    keep_timers_steady(reactor, lambda: now["monotonic"])

    def after(seconds):
        now.update({name: value + seconds for name, value in now.items()})
        reactor.runUntilCurrent()
        return fired

    reactor.callLater(10, fired.append, "set before")
    assert after(4) == []
    now["day"] -= 3600
    reactor.callLater(8, fired.append, "set after")
    assert after(5) == []
    assert after(1) == ["set before"]
    assert after(2) == ["set before", "set after"]
    reactor.waker.connectionLost(None)
