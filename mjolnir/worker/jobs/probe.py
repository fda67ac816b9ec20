"""Ask an agent which settings it offers, without a session or a prompt."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
from typing import cast

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Launch
from mjolnir.protocol.state import JournalState
from mjolnir.system import worker_directory
from mjolnir.worker.acp.agent import RunningAgent
from mjolnir.worker.acp.agent_setup import agent_setup
from mjolnir.worker.acp.requests import RequestFailed
from mjolnir.worker.jobs.job import Job
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.system.processes import ProcessFamily, mark_of


def run_probe(job: Job) -> Json:
    with tempfile.TemporaryDirectory(prefix="mj-probe-") as directory:
        cwd = os.path.join(directory, "project")
        os.mkdir(cwd)
        seed = {"state": JournalState().to_json(), "known": {}, "commands": {}}
        where = {"directory": directory, "cwd": cwd, "extra_roots": []}
        launch = cast(Launch, {**job.request, **where, "session_id": "probe", "seed": seed})
        try:
            return {"options": asyncio.run(_probe(launch, job.request.get("model")))}
        finally:
            ProcessFamily(mark_of(directory)).end()


async def _probe(launch: Launch, model: str | None) -> list[Json]:
    setup = agent_setup(launch, os.path.abspath(sys.argv[0]))
    journal = Journal(os.path.join(launch["directory"], worker_directory.JOURNAL), launch["seed"])
    ready = asyncio.Event()
    agent = RunningAgent(setup, journal, ready.set)
    running = asyncio.ensure_future(agent.run())
    reading = asyncio.ensure_future(_options(agent, ready, model))
    await asyncio.wait([running, reading], return_when=asyncio.FIRST_COMPLETED)
    if not reading.done():
        raise WireError("failed", running.result().message)
    agent.kill("The probe is over.")
    await running
    try:
        return reading.result()
    except RequestFailed as failure:
        raise WireError("failed", setup.agent_log.redact(str(failure))) from failure


async def _options(agent: RunningAgent, ready: asyncio.Event, model: str | None) -> list[Json]:
    await ready.wait()
    assert agent.controls.conversation
    settings = agent.controls.conversation.settings
    if model and model in settings.choices("model"):
        await settings.set("model", model)
    return settings.options
