"""Sending the worker's archive to a machine, and running jobs from it."""

import os
import subprocess
from zipfile import ZipFile

import pytest
from twisted.internet.protocol import Protocol

from mjolnir.model.errors import Failed, NoWorker, Unavailable
from mjolnir.relay.jobs import run_job
from mjolnir.targets.machine import LocalMachine
from mjolnir.targets.worker_code import PYTHON, WorkerCode, WorkerProgram
from tests.support.real_reactor import on_a_reactor
from tests.support.ssh_clients import outcomes


class Shipper:
    """This machine, as one that can go out of reach, with a count of the transfers to it."""

    def __init__(self, reactor, archive, directory):
        self._local = LocalMachine(reactor, {"PATH": os.defpath})
        self._archive = archive
        self.transfers, self.is_reachable = 0, True
        self.worker_code = WorkerCode(self, self._program, str(directory))

    async def spawn(self, argv, protocol):
        if not self.is_reachable:
            raise Unavailable("out of reach")
        await self._local.spawn(argv, protocol)

    async def _program(self):
        self.transfers += 1
        return WorkerProgram(self._archive.name, self._archive.read_bytes())


@on_a_reactor
async def test_callers_share_one_transfer_and_an_outage_costs_no_other(reactor, archive, tmp_path):
    sender = Shipper(reactor, archive, tmp_path / "programs")
    paths = await outcomes(sender.worker_code.install() for _ in range(300))
    assert set(paths) == {str(tmp_path / "programs" / archive.name)}
    for sender.is_reachable, error in [(False, Unavailable), (True, NoWorker)]:
        with pytest.raises(error):
            await sender.worker_code.connect(str(tmp_path / "socket"), Protocol())
    assert sender.transfers == 1


@on_a_reactor
async def test_callers_share_a_failure_and_the_next_tries_again(reactor, archive, tmp_path):
    (tmp_path / "programs").touch()
    sender = Shipper(reactor, archive, tmp_path / "programs")
    errors = await outcomes(sender.worker_code.install() for _ in range(3))
    assert all(isinstance(error, Failed) and "File exists" in str(error) for error in errors)
    (tmp_path / "programs").unlink()
    await sender.worker_code.install()
    assert sender.transfers == 2


@on_a_reactor
async def test_an_archive_that_was_removed_is_sent_again(reactor, archive, tmp_path):
    worker_code = Shipper(reactor, archive, tmp_path / "programs").worker_code
    os.unlink(path := await worker_code.install())
    await worker_code.confirm()
    os.unlink(path)
    stop = {"directory": str(tmp_path / "worker")}
    with pytest.raises(Failed, match="can't open file"):
        await run_job(worker_code.spawn, "stop", stop)
    await run_job(worker_code.spawn, "stop", stop)
    assert os.path.exists(path)


@on_a_reactor
async def test_a_target_keeps_bytecode_for_its_own_python(reactor, archive, tmp_path):
    foreign = tmp_path / archive.name
    with ZipFile(archive) as ours, ZipFile(foreign, "w") as theirs:
        for name in ours.namelist():
            content = ours.read(name)
            theirs.writestr(name, b"\0\0" + content[2:16] if name.endswith(".pyc") else content)
    path = await Shipper(reactor, foreign, tmp_path / "programs").worker_code.install()
    show = "import sys; sys.path[0] = sys.argv[1]; import mjolnir.protocol as p; print(p.__file__)"
    loaded = subprocess.check_output([*PYTHON, "-c", show, path], env={"PATH": os.defpath})
    assert loaded.endswith(b"/mjolnir/protocol/__init__.pyc\n")
