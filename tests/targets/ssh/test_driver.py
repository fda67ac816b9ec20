"""Real jobs and a real worker on a bare SSH target."""

import io
import os
import shutil
import subprocess
import sys

import pytest

from mjolnir import config
from mjolnir.model.errors import Failed, NoWorker
from mjolnir.relay.jobs import run_job
from mjolnir.relay.link import WorkerLink
from mjolnir.relay.protocol import WorkerProtocol
from mjolnir.system.worker_directory import SOCKET_NAME
from mjolnir.targets.site import TargetSite
from mjolnir.targets.ssh.driver import SshDriver
from mjolnir.targets.worker_code import WorkerProgram
from tests.support.real_reactor import eventually, on_a_reactor
from tests.support.ssh_clients import reaching
from tests.support.sshd import CLIENTS, Sshd
from tests.support.workers import Worker

each_client = pytest.mark.parametrize("client", CLIENTS)
PREFIX = """it's a "prefix\""""


@pytest.fixture
def sshd(tmp_path):
    with Sshd(tmp_path / "sshd") as sshd:
        yield sshd


@pytest.fixture
def worker(archive, tmp_path):
    worker = Worker(archive, tmp_path / ("a long path " * 9))
    yield worker
    worker.clean_up()


def driver_on(remote, machine, archive):
    async def program():
        return WorkerProgram(archive.name, archive.read_bytes())

    return SshDriver(
        remote, TargetSite(machine, config.Target("rack", "bare", machine.id), "s"), program
    )


class Ends:
    """How a link reaches its worker, and what it feeds."""

    def __init__(self, driver, worker):
        self._driver, self._worker = driver, worker
        self.cursor, self.records, self.states = 0, [], []

    async def connect(self, protocol):
        await self._driver.connect(str(self._worker.directory / SOCKET_NAME), protocol)

    async def start(self, why):
        await run_job(self._driver.spawn, "start", self._worker.launch)

    async def store(self, records):
        self.records += records
        self.cursor = records[-1]["n"]

    @property
    def ended(self):
        return [record["command_id"] for record in self.records if record["type"] == "turn_ended"]

    def relay_changed(self, view):
        self.states.append(view and view.state)


@each_client
@on_a_reactor
async def test_a_worker_outlives_the_link_and_its_records_have_no_gap(
    reactor, sshd, client, archive, worker
):
    machine = sshd.machine(client, workspace_prefix=PREFIX)
    async with reaching(reactor, sshd, machine) as remote:
        driver = driver_on(remote, machine, archive)
        root = sshd.home / PREFIX
        assert (await driver.directories()).checkouts == str(root / "checkouts")
        assert not root.exists()
        await driver.provision(lambda text: None)
        ends = Ends(driver, worker)
        with pytest.raises(NoWorker):
            await ends.connect(WorkerProtocol())
        link = WorkerLink(reactor, "session-1", 1, ends, ends)
        link.start()
        try:
            await link.submit({"command_id": "1", "kind": "prompt", "text": "one"})
            sshd.proxy.refusing = True
            sshd.proxy.cut()
            await eventually(reactor, lambda: "unreachable" in ends.states)
            sshd.proxy.restore()
            await link.submit({"command_id": "2", "kind": "prompt", "text": "two"})
            await eventually(reactor, lambda: ends.ended == ["1", "2"])
        finally:
            await link.stop()
        assert [record["n"] for record in ends.records] == list(range(1, ends.cursor + 1))


@each_client
@on_a_reactor
async def test_jobs_carry_a_large_file_there_and_back(reactor, sshd, client, archive, project):
    data = os.urandom(8 * 2**20)
    unsent, received = io.BytesIO(data), io.BytesIO()

    async def source():
        return unsent.read(2**18)

    async def sink(piece):
        received.write(piece)

    machine = sshd.machine(client, workspace_prefix=str(sshd.root / "absolute"))
    async with reaching(reactor, sshd, machine) as remote:
        spawn = driver_on(remote, machine, archive).spawn
        file = {
            "checkout": {"cwd": str(project), "root": str(project), "repositories": []},
            "path": "large",
        }
        await run_job(spawn, "put", {**file, "bytes": len(data)}, source=source)
        await run_job(spawn, "fetch", file, sink=sink)
    assert received.getvalue() == data
    assert (sshd.root / "absolute" / "programs" / archive.name).exists()


@each_client
@on_a_reactor
async def test_a_check_gives_the_hosts_size_and_makes_nothing(reactor, sshd, client, archive):
    machine = sshd.machine(client)
    async with reaching(reactor, sshd, machine) as remote:
        driver = driver_on(remote, machine, archive)
        health = await driver.check()
        assert (health.problem, health.capacity.cpus) == (None, os.cpu_count())
        assert health.capacity.memory_bytes > 2**28
        assert list(sshd.home.iterdir()) == []
        sshd.proxy.refusing = True
        sshd.proxy.cut()
        assert "127.0.0.1" in (await driver.check()).problem


@on_a_reactor
async def test_a_check_names_what_the_host_lacks(reactor, tmp_path, archive):
    (tools := tmp_path / "bin").mkdir()
    (tools / "sh").symlink_to(shutil.which("sh"))
    with Sshd(tmp_path / "sshd", environ={"PATH": tools}) as sshd:
        machine = sshd.machine(workspace_prefix=f"{sshd.identity}/below")
        async with reaching(reactor, sshd, machine) as remote:
            driver = driver_on(remote, machine, archive)
            assert (await driver.check()).problem == "python3 and git are not installed"
            (tools / "python3").symlink_to(os.path.realpath(sys.executable))
            assert (await driver.check()).problem == (
                "git is not installed; workspace_prefix cannot be used: "
                f"{sshd.identity} is not a writable directory"
            )
            with pytest.raises(Failed, match="git is not installed"):
                await driver.provision(lambda text: None)


@each_client
@on_a_reactor
async def test_a_terminal_opens_in_the_directory(reactor, sshd, client, archive):
    (directory := sshd.home / PREFIX).mkdir()
    machine = sshd.machine(client)
    async with reaching(reactor, sshd, machine) as remote:
        argv = driver_on(remote, machine, archive).terminal(str(directory))
    environ = {"PATH": os.defpath, "HOME": str(sshd.root)}
    shell = subprocess.run(argv, input="pwd\n", capture_output=True, text=True, env=environ)
    assert shell.stdout.splitlines()[-1] == str(directory)
