"""Real containers: Podman, Docker under scripts/with-docker, and a stand-in for Apple's."""

import random
import shutil
import subprocess
import uuid
from contextlib import ExitStack

import pytest
from attrs import evolve
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.protocol import Protocol

from mjolnir import config
from mjolnir.config.targets import WorkspaceStorage
from mjolnir.model.errors import Conflict, Failed, Invalid, NoWorker, TargetMissing, Unavailable
from mjolnir.relay.jobs import run_job
from mjolnir.relay.link import WorkerLink
from mjolnir.system.worker_directory import SOCKET_NAME
from mjolnir.targets.containers import ContainerDriver
from mjolnir.targets.containers.docker import Docker
from mjolnir.targets.containers.images import Images, pull_policy
from mjolnir.targets.containers.podman import Podman
from mjolnir.targets.machine import LocalMachine
from mjolnir.targets.site import Mount, Size, TargetSite
from mjolnir.targets.worker_code import WorkerProgram
from tests.support import real_reactor
from tests.support.apple import Apple
from tests.support.docker import private_docker
from tests.support.images import IMAGE, NEWER_IMAGE
from tests.support.podman import private_podman
from tests.support.real_reactor import eventually, on_a_reactor
from tests.support.registry import registry
from tests.support.workers import seed_from

WORKER = "/workspace/workers/one"
SOCKET = f"{WORKER}/{SOCKET_NAME}"


def on(*engines):
    return pytest.mark.parametrize("box", engines, indirect=True)


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    """Each engine is started when a test first asks for it."""
    with ExitStack() as stack:
        started = {}

        def engine(name):
            if name not in started and name == "apple":
                started[name] = Apple(tmp_path_factory.mktemp(name), engine("podman"))
            elif name not in started:
                private = {"podman": private_podman, "docker": private_docker}[name]
                started[name] = stack.enter_context(private())
            return started[name]

        yield engine


@pytest.fixture
def box(request, engines, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(real_reactor, "PATIENCE", 150)
    box = Box(engines(request.param), archive, tmp_path)
    yield box
    box.engine.set_answering(True)


class Box:
    """One container's name, and a way to make any number of places for it."""

    def __init__(self, engine, archive, home):
        self.engine, self.home = engine, home
        self.name = f"mj-{uuid.uuid4().hex[:12]}"
        self._program = WorkerProgram(archive.name, archive.read_bytes())
        self.target = config.Target("box", engine.kind, image=IMAGE)

    def host(self, reactor):
        return LocalMachine(reactor, self.engine.serve({"HOME": str(self.home)}))

    def driver(self, reactor, size=None, mounts=(), storage="podman-volume", host=None, **keys):
        async def program():
            return self._program

        machine = config.MachineSettings("local", "local", workspace_prefix='odd, "work": spaces')
        target = evolve(self.target, workspace_storage=WorkspaceStorage(storage), **keys)
        site = TargetSite(machine, target, self.name, size, tuple(mounts))
        return ContainerDriver(host or self.host(reactor), site, program)

    def shell(self, script, *arguments):
        return self.engine("exec", self.name, "sh", "-c", script, "sh", *arguments)

    def leftovers(self):
        return [
            each for each in self.engine.containers() + self.engine.volumes() if self.name in each
        ]


class Conversation:
    """A real link to a worker that runs the shell agent."""

    def __init__(self, reactor, driver):
        self._reactor, self._driver = reactor, driver
        self.records, self.cursor = [], 0
        self.link = WorkerLink(reactor, "one", 1, self, self)
        self.link.start()

    async def connect(self, protocol):
        await self._driver.connect(SOCKET, protocol)

    async def start(self, why):
        launch = {
            **dict.fromkeys(("command", "executable", "home", "home_variable")),
            "directory": WORKER,
            "session_id": "one",
            "epoch": 1,
            "harness": "shell",
            "cwd": "/workspace",
            "extra_roots": [],
            "harness_options": {},
            "commands": [],
            "environment": {"TOKEN": "hush"},
            "unconstrained": True,
            "umask": 0o022,
        }
        await run_job(self._driver.spawn, "start", {**launch, "seed": seed_from()})

    async def store(self, records):
        self.records += records
        self.cursor = records[-1]["n"]

    def relay_changed(self, view):
        self.view = view

    async def turn(self, text):
        command = {"command_id": uuid.uuid4().hex, "kind": "prompt", "text": text}
        after = await self.link.submit(command)
        await eventually(self._reactor, lambda: self._since(after, "turn_ended"))
        return "".join(each["text"] for each in self._since(after, "text")).strip()

    def _since(self, after, kind):
        return [each for each in self.records if each["n"] > after and each["type"] == kind]


def quietly(text):
    pass


@pytest.mark.slow
@on("podman", "docker", "apple")
@on_a_reactor
async def test_a_worker_outlives_its_container_for_as_long_as_its_files_do(reactor, box):
    driver = box.driver(reactor)
    await driver.provision(quietly)
    talk = Conversation(reactor, driver)
    assert await talk.turn("echo $TOKEN > ~/kept; touch /tmp/layer; echo ~") == "/workspace/home"
    assert "hush" not in box.engine("container", "inspect", box.name)

    box.engine("stop", box.name)
    assert await talk.turn("cat ~/kept; ls /tmp") == "hush\nlayer"
    box.engine("rm", "--force", box.name)
    assert await talk.turn("cat ~/kept; ls /tmp") == "hush"
    await talk.link.stop()

    await driver.release()
    await driver.release()
    with pytest.raises(TargetMissing, match=f"the volume {box.name}"):
        await driver.connect(SOCKET, Protocol())
    assert box.leftovers() == []


@on("podman", "docker")
@on_a_reactor
async def test_provisioning_is_two_calls_and_a_job_or_a_connection_is_one(reactor, box):
    driver = box.driver(reactor, Size(0.5, 256 * 2**20))
    box.engine.calls()
    await driver.provision(quietly)
    assert box.engine.calls() == ["run", "exec"]
    with pytest.raises(NoWorker):
        await driver.connect(SOCKET, Protocol())
    await run_job(driver.spawn, "remove", {"directory": "/workspace/nothing"})
    assert box.engine.calls() == ["exec", "exec"]

    limits = box.shell(
        "cd /sys/fs/cgroup; cat memory.max cpu.max 2>/dev/null"
        " || cat memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us"
    )
    assert limits.split() == [str(256 * 2**20), "50000", "100000"]
    assert "init" in box.shell("tr '\\0' '\\n' < /proc/1/cmdline | head -n 1")
    await driver.release()


@on("podman", "docker")
@on_a_reactor
async def test_a_job_restarts_a_stopped_container_and_carries_every_byte(reactor, box):
    driver, data = box.driver(reactor), random.Random(0).randbytes(3 * 2**20) + b"\x10\x11"
    await driver.provision(quietly)
    box.shell("git init -q /workspace/c")
    box.engine("stop", box.name)
    repository = {"id": "c", "path": "/workspace/c", "primary": True}
    checkout = {"cwd": "/workspace/c", "boundary": "/workspace/c", "repositories": [repository]}
    request = {"checkout": checkout, "path": "data"}
    pieces, received = [b"", data], []

    async def source():
        return pieces.pop()

    async def sink(piece):
        received.append(piece)

    await run_job(driver.spawn, "put", {**request, "bytes": len(data)}, source=source)
    await box.driver(reactor).provision(quietly)
    await run_job(driver.spawn, "fetch", request, sink=sink)
    assert b"".join(received) == data
    await driver.release()


@on("podman", "docker", "apple")
@on_a_reactor
async def test_an_engine_that_does_not_answer_says_nothing_of_what_is_there(reactor, box):
    driver = box.driver(reactor)
    health = await driver.check()
    assert health.problem is None
    assert health.capacity.cpus >= 1
    assert health.capacity.memory_bytes > 2**28

    box.engine.set_answering(False)
    assert "does not answer" in (await driver.check()).problem
    for attempt in (
        driver.provision(quietly),
        driver.connect(SOCKET, Protocol()),
        driver.release(),
    ):
        with pytest.raises(Unavailable, match="does not answer") as raised:
            await attempt
        assert raised.type is Unavailable

    uninstalled = box.driver(reactor, host=LocalMachine(reactor, {"PATH": str(box.home)}))
    assert "is not installed" in (await uninstalled.check()).problem


@on("podman", "docker", "apple")
@on_a_reactor
async def test_an_agent_cannot_change_a_mount_whatever_its_path(reactor, box):
    odd = "it's $a: b" if box.engine.kind == "apple-container" else 'it\'s "$a",ro=false:rw'
    mounts = [Mount(str(box.home / name), f"/mnt/{name}") for name in ("plain one", odd)]
    for name in ("plain one", odd):
        (box.home / name).mkdir()
        (box.home / name / "file").write_text("original\n")
    driver = box.driver(reactor, Size(1.5, 2**29), mounts)
    await driver.provision(quietly)
    box.engine("stop", box.name)
    await driver.provision(quietly)
    script = 'for d; do cat "$d/file"; (echo changed > "$d/file"); cat "$d/file"; done'
    seen = box.shell(script, *(mount.destination for mount in mounts)).split()
    after = "changed" if box.engine.kind == "podman" else "original"
    assert seen == ["original", after, "original", "original"]
    await driver.release()
    assert [each.read_text() for each in box.home.glob("*/file")] == ["original\n"] * 2


@on("podman", "docker")
@on_a_reactor
async def test_what_cannot_be_provisioned_says_why_and_leaves_nothing(reactor, box):
    for mount in (Mount("volume", "/a"), Mount("/a", "//workspace/b"), Mount("/a", "/b/..")):
        with pytest.raises(Invalid):
            await box.driver(reactor, mounts=[mount]).provision(quietly)
    default = box.driver(reactor, image=None, pull_policy="always")
    assert "mj image build" in (await default.check()).problem
    for driver, words in [
        (default, f"mj image build --engine {box.engine.kind}"),
        (box.driver(reactor, platform="linux/s390x"), "no image .* for linux/s390x"),
        (box.driver(reactor, mounts=[Mount(f"{box.home}/absent", "/a")]), "absent"),
    ]:
        with pytest.raises(Failed, match=words):
            await driver.provision(quietly)
    await default.release()
    assert box.leftovers() == []
    assert not (box.home / "absent").exists()


@on("podman", "docker")
@on_a_reactor
async def test_a_cancelled_provision_is_released_whole(reactor, box):
    driver = box.driver(reactor)
    provisioning = Deferred.fromCoroutine(driver.provision(quietly))
    provisioning.cancel()
    with pytest.raises(CancelledError):
        await provisioning
    await driver.release()
    assert box.leftovers() == []


@on("podman", "docker")
@on_a_reactor
async def test_a_container_of_someone_else_is_neither_used_nor_removed(reactor, box):
    box.engine("create", "--name", box.name, IMAGE, "true")
    driver = box.driver(reactor)
    with pytest.raises(Conflict, match="not Mjolnir's"):
        await driver.provision(quietly)
    await driver.release()
    box.engine("rm", box.name)


@on("podman")
@on_a_reactor
async def test_a_workspace_in_the_layer_goes_with_its_container(reactor, box):
    driver = box.driver(reactor, storage="container-layer")
    await driver.provision(quietly)
    assert box.name not in box.engine.volumes()
    for attempt in (driver.preview_upgrade(IMAGE), driver.replace(IMAGE, quietly)):
        with pytest.raises(Conflict, match="own layer"):
            await attempt
    box.engine("rm", "--force", box.name)
    with pytest.raises(TargetMissing, match=f"the container {box.name}"):
        await driver.connect(SOCKET, Protocol())


class Noisy:
    """A host whose shell prints around every command."""

    def __init__(self, host):
        self._host = host

    async def spawn(self, argv, protocol):
        script = 'printf "Welcome!"; "$@"; status=$?; echo Bye; exit $status'
        await self._host.spawn(["sh", "-c", script, "sh", *argv], protocol)


@on("podman")
@on_a_reactor
async def test_a_workspace_can_be_a_directory_of_a_host_with_a_noisy_shell(reactor, box):
    driver = box.driver(reactor, storage="host-helper", host=Noisy(box.host(reactor)))
    directory = box.home / 'odd, "work": spaces' / box.name
    await driver.provision(quietly)
    (directory / "home" / "made").mkdir()
    box.engine("rm", "--force", box.name)
    await run_job(driver.spawn, "remove", {"directory": "/workspace/home/made"})
    assert list((directory / "home").iterdir()) == []

    shutil.rmtree(directory)
    with pytest.raises(TargetMissing, match="the directory"):
        await driver.connect(SOCKET, Protocol())
    (directory / "again").mkdir(parents=True)
    await driver.release()
    assert (box.leftovers(), directory.exists()) == ([], False)


@pytest.mark.slow
@on("podman", "docker", "apple")
@on_a_reactor
async def test_an_upgrade_keeps_the_workspace_and_nothing_else(reactor, box):
    driver = box.driver(reactor)
    await driver.provision(quietly)
    assert not (await driver.preview_upgrade(IMAGE)).available
    box.shell("touch /tmp/old ~/work")

    with registry() as remote:
        remote.publish("no-python")
        with pytest.raises(Failed, match="which needs Python"):
            await driver.replace(f"{remote.repository}:1", quietly)
    before = await driver.preview_upgrade(NEWER_IMAGE)
    assert (before.current_image, before.target_image) == (IMAGE, NEWER_IMAGE)
    assert before.available
    assert before.retained_mounts == ("/workspace",)
    assert box.shell("ls /tmp") == "old"

    await driver.replace(NEWER_IMAGE, quietly)
    box.shell("touch /tmp/since")
    await box.driver(reactor).replace(NEWER_IMAGE, quietly)
    assert box.shell("echo $EDITION; ls /tmp; ls ~") == "2\nsince\nwork"
    after = await driver.preview_upgrade(NEWER_IMAGE)
    assert (after.current_image_id, after.available) == (before.target_image_id, False)
    await driver.release()
    assert box.leftovers() == []


@on("podman", "docker")
@on_a_reactor
async def test_each_pull_policy_asks_the_registry_when_it_should(reactor, box):
    engine = {"podman": Podman, "docker": Docker}[box.engine.kind](box.host(reactor))
    progress = []

    async def had(policy):
        images = Images(engine, evolve(box.target, pull_policy=policy))
        image = await images.ensure(f"{remote.repository}:1", progress.append)
        return image.id.removeprefix("sha256:")

    with registry() as remote:
        first = remote.publish("first")
        with pytest.raises(Failed, match="pull_policy is 'never'"):
            await had("never")
        assert await had("missing") == first
        assert progress[0] == f"Pulling {remote.repository}:1"
        assert len(progress) > 2
        second = remote.publish("second")
        assert (await had("missing"), await had("never")) == (first, first)
        assert await had("newer") == second
        remote.withdraw()
        assert await had("newer") == second
        with pytest.raises(Failed, match="could not pull"):
            await had("always")


@pytest.mark.parametrize(
    ("reference", "policy"),
    [
        ("registry.example:5000/dev", "newer"),
        ("dev:latest", "newer"),
        ("registry.example/dev:1", "missing"),
        ("dev@sha256:00", "missing"),
        ("localhost/dev", "never"),
    ],
)
def test_auto_looks_up_only_a_tag_that_moves(reference, policy):
    assert pull_policy("auto", reference) == policy


@on("podman", "docker")
@on_a_reactor
async def test_a_terminal_opens_in_the_directory(reactor, box):
    driver = box.driver(reactor)
    await driver.provision(quietly)
    box.shell("mkdir '/workspace/a b'")
    argv = driver.terminal("/workspace/a b")
    assert argv[:4] == [box.engine.program, "exec", "--interactive", "--tty"]
    argv.remove("--tty")
    assert (
        subprocess.check_output(argv, input=b"pwd", env=box.engine.serve({})) == b"/workspace/a b\n"
    )
    await driver.release()
