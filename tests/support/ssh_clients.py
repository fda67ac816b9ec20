"""Driving an SSH machine from a test."""

import os
from contextlib import asynccontextmanager

from twisted.internet.defer import Deferred, DeferredList
from twisted.internet.protocol import ProcessProtocol
from twisted.internet.task import deferLater

from mjolnir.model.errors import Unavailable
from mjolnir.targets.machine import LocalMachine, run
from mjolnir.targets.ssh import connect_to


@asynccontextmanager
async def reaching(reactor, sshd, machine, state=None, **variables):
    environ = {"PATH": os.defpath, "HOME": str(sshd.root), **variables}
    local = LocalMachine(reactor, environ)
    remote = connect_to(reactor, machine, local, environ, state or sshd.root / "state")
    try:
        yield remote
    finally:
        await remote.close()


class Recorder(ProcessProtocol):
    def __init__(self):
        self.output = bytearray()
        self.ended = Deferred()

    def outReceived(self, data):
        self.output += data

    def processEnded(self, reason):
        self.ended.callback(reason.value)


async def started(machine, *argv):
    recorder = Recorder()
    await machine.spawn(argv, recorder)
    return recorder


async def outcomes(coroutines):
    """Run them at once, and give each one's result or exception."""
    running = [Deferred.fromCoroutine(coroutine) for coroutine in coroutines]
    results = await DeferredList(running, consumeErrors=True)
    return [result if succeeded else result.value for succeeded, result in results]


async def persistently(reactor, attempt):
    while True:
        try:
            return await attempt()
        except Unavailable:
            await deferLater(reactor, 0.02)


async def problem_of(machine):
    [outcome] = await outcomes([run(machine, ["true"])])
    assert isinstance(outcome, Unavailable), outcome
    return str(outcome)
