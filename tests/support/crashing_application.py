"""The real daemon for `twistd --python`, with its steps wrapped to strike as `plan.json` says.

This process stays behind and forks a new daemon whenever one is killed. Its imports are done by
then, so a test can afford dozens of crashes.
"""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil
from attrs import evolve
from twisted.application.service import Application

from mjolnir.daemon import tap
from mjolnir.model.errors import Failed
from mjolnir.sessions.lifecycle.chain import Chain
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.system.worker_directory import LOCK

FAULTS = Path(os.environ["MJ_TEST_FAULTS"])


def kill_worker(session):
    directory = Path(os.environ["MJ_DATA_DIR"], "workers", session.id)
    with suppress(OSError, ValueError, psutil.Error):
        worker = psutil.Process(int((directory / LOCK).read_text()))
        if worker.cmdline()[-1:] == ["serve"]:
            worker.kill()


def strike(plan, session, point):
    """Only the first time, so that every attempt gets one point further."""
    struck = FAULTS / "struck"
    if point in plan["points"] and point not in struck.read_text().splitlines():
        with struck.open("a") as file:
            print(point, file=file)
        if plan["victim"] == "daemon":
            os.kill(os.getpid(), signal.SIGKILL)
        kill_worker(session)


def wrapped(action, name):
    async def act(session, operation):
        plan = json.loads((FAULTS / "plan.json").read_text())
        strike(plan, session, f"before {name}")
        learned = await action(session, operation)
        strike(plan, session, f"after {name}")
        if plan["failing"] == name:
            raise Failed(f"{name} was made to fail")
        return learned

    return act


def crashing(kind, chain):
    def step(each):
        undo = each.undo and wrapped(each.undo, f"undoing {kind}/{each.name}")
        return evolve(each, do=wrapped(each.do, f"{kind}/{each.name}"), undo=undo)

    stages = [evolve(stage, steps=[*map(step, stage.steps)]) for stage in chain.stages]
    return evolve(chain, stages=stages)


def outline(chain):
    return [{step.name: bool(step.undo) for step in stage.steps} for stage in chain.stages]


def wrap_chains(initialise):
    def is_chains(value):
        return isinstance(value, dict) and all(isinstance(each, Chain) for each in value.values())

    def initialise_wrapped(*arguments):
        [chains] = filter(is_chains, arguments)
        outlines = {kind: outline(chain) for kind, chain in chains.items()}
        (FAULTS / "chains.new").write_text(json.dumps(outlines))
        (FAULTS / "chains.new").replace(FAULTS / "chains.json")
        chains.update({kind: crashing(kind, chain) for kind, chain in chains.items()})
        initialise(*arguments)

    return initialise_wrapped


Runner.__init__ = wrap_chains(Runner.__init__)

while child := os.fork():
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        os._exit(1)

application = Application("crashing")
tap.makeService(tap.Options()).setServiceParent(application)
