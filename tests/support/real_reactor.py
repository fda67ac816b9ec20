"""Running a test's coroutine on a real reactor of its own."""

import functools
import inspect
import signal

from twisted.internet.defer import Deferred
from twisted.internet.pollreactor import PollReactor
from twisted.internet.task import deferLater
from twisted.logger import formatEvent, globalLogPublisher
from twisted.python.failure import Failure

PATIENCE = 120


def on_a_reactor(test):
    """For an `async def` test whose first argument is the reactor. A logged failure fails it."""

    @functools.wraps(test)
    def run(**fixtures):
        reactor, outcome, logged = PollReactor(), [], []
        stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)
        handlers = {number: signal.getsignal(number) for number in stopping}

        def begin():
            running = Deferred.fromCoroutine(test(reactor, **fixtures))
            running.addTimeout(PATIENCE, reactor).addBoth(outcome.append)
            running.addBoth(lambda _: reactor.stop())

        reactor.callLater(0, begin)
        globalLogPublisher.addObserver(logged.append)
        try:
            reactor.run()
        finally:
            globalLogPublisher.removeObserver(logged.append)
            for number, handler in handlers.items():
                signal.signal(number, handler)
        if isinstance(outcome[0], Failure):
            outcome[0].raiseException()
        failures = [event for event in logged if event.get("log_failure")]
        assert not [formatEvent(each) + each["log_failure"].getTraceback() for each in failures]

    signature = inspect.signature(test)
    run.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return run


async def eventually(reactor, condition):
    while not condition():
        await deferLater(reactor, 0.01)
