"""With a stand-in for the system's inhibitor, which says when it begins and ends."""

import sys

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from mjolnir.backlog.keep_awake import KeepAwake
from mjolnir.concurrency import Signal


class Machine:
    def __init__(self):
        self.held = []

    async def spawn(self, argv, protocol):
        self.held.append(argv)
        protocol.transport, self.protocol = self, protocol

    def closeStdin(self):
        self.held.pop()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has one command, with no fallback")
def test_it_is_held_only_while_work_runs_and_asks_for_less_if_refused():
    clock, machine, changed, working = Clock(), Machine(), Signal(), []
    keeper = KeepAwake(clock, machine, lambda: bool(working), [changed])
    keeper.start()
    assert clock.getDelayedCalls() == []
    working.append("task")
    changed.notify()
    clock.advance(10)
    assert "handle-lid-switch" in machine.held.pop()[-2]
    machine.protocol.processEnded(None)
    clock.advance(10)
    assert [each[-2] for each in machine.held] == ["--what=idle"]
    working.clear()
    clock.advance(10)
    assert (machine.held, clock.getDelayedCalls()) == ([], [])
    assert Deferred.fromCoroutine(keeper.stop()).called
