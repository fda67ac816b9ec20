"""Pods on a real node. These run only inside scripts/with-kubernetes."""

import json
import os
import pty
import re
import subprocess
import uuid
from pathlib import Path

import pytest
from attrs import evolve
from twisted.internet.defer import Deferred, gatherResults
from twisted.internet.task import deferLater

from mjolnir.config.environment import Sources
from mjolnir.config.parsing import parse_config
from mjolnir.locations import Locations
from mjolnir.model.errors import Failed, Invalid, NoWorker, TargetMissing, Unavailable
from mjolnir.relay.jobs import run_job
from mjolnir.relay.link import WorkerLink
from mjolnir.relay.protocol import WorkerProtocol
from mjolnir.system.worker_directory import SOCKET_NAME
from mjolnir.targets.kubernetes import PodDriver
from mjolnir.targets.kubernetes.kubectl import Kubectl
from mjolnir.targets.machine import LocalMachine, run
from mjolnir.targets.site import Health, Mount, Size, TargetSite
from mjolnir.targets.worker_code import WorkerProgram
from tests.support.kubernetes import IMAGE_WITHOUT_PYTHON, UNPRIVILEGED_IMAGE, Cluster
from tests.support.real_reactor import eventually, on_a_reactor
from tests.support.workers import seed_from

WORKER = "/workspace/workers/one"
SECRET = "sk-only-for-the-agent"
HOG = "python3 -c 'bytearray(b\"x\") * 2**30'"


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.close()


@pytest.fixture
def session(cluster, archive):
    return lambda reactor, **keys: PodSession(reactor, cluster, archive, **keys)


class PodSession:
    """A pod with a shell agent, and as much of a session as its link needs."""

    def __init__(self, reactor, cluster, archive, environ=(), start_seconds=90, site=(), **keys):
        async def program():
            return WorkerProgram(archive.name, archive.read_bytes())

        locations, sources = Locations.find({"HOME": "/h"}), Sources({}, {}, "s")
        config = parse_config(cluster.toml(**keys), locations, sources, {}, "linux")
        self.name = f"mj-{uuid.uuid4().hex}"
        self.site = TargetSite(config.machines["local"], config.targets["kubernetes"], self.name)
        self.site = evolve(self.site, **dict(site))
        self.local = LocalMachine(reactor, {**cluster.environ, **dict(environ)})
        self.anew = lambda: PodDriver(reactor, self.local, self.site, program, start_seconds)
        self.driver = self.anew()
        self.reactor, self.cluster = reactor, cluster
        self.progress, self.records = [], []

    async def provision(self):
        await self.driver.provision(self.progress.append)
        return self

    async def connect(self, protocol=None):
        await self.driver.connect(f"{WORKER}/{SOCKET_NAME}", protocol or WorkerProtocol())

    async def start(self, why=None):
        unset = dict.fromkeys(["command", "executable", "home", "home_variable"])
        agent = {"harness": "shell", "harness_options": {}, "environment": {"KEY": SECRET}}
        where = {"directory": WORKER, "cwd": "/workspace/checkouts", "extra_roots": []}
        session = {"session_id": "one", "epoch": 1, "seed": seed_from(self.records), "commands": []}
        launch = {**unset, **agent, **where, **session, "unconstrained": True, "umask": 0o022}
        await run_job(self.driver.spawn, "start", launch)

    @property
    def cursor(self):
        return len(self.records)

    async def store(self, records):
        self.records += records

    def relay_changed(self, view):
        self.view = view

    async def turn(self, text):
        """What the command printed."""
        link = WorkerLink(self.reactor, "one", 1, self, self)
        link.start()
        try:
            ordinal = await link.submit(
                {"command_id": uuid.uuid4().hex, "kind": "prompt", "text": text}
            )

            def since(kind):
                return [each for each in self.records[ordinal:] if each["type"] == kind]

            await eventually(self.reactor, lambda: since("turn_ended"))
        finally:
            await link.stop()
        return "".join(each["text"] for each in since("text") if each["role"] == "agent")

    async def refusal(self, kind, words=""):
        """Try to connect until it fails in exactly this way. Nothing else may claim a loss."""
        while True:
            with pytest.raises(Unavailable) as caught:
                await self.connect()
            if caught.type is kind and words in str(caught.value):
                return str(caught.value)
            assert caught.type is not TargetMissing, caught.value
            await deferLater(self.reactor, 0.2)

    async def inside(self, script):
        machine = Kubectl(self.reactor, self.local, self.site.target.pod).inside(self.name)
        return await run(machine, ["sh", "-c", script])

    def pod(self):
        return json.loads(self.cluster.kubectl("get", "pod", self.name, "--output=json"))


def kubeconfig(cluster, tmp_path, *settings):
    """The variable for a copy of the cluster's kubeconfig, with these changes."""
    path = tmp_path / "kubeconfig"
    path.write_text(Path(cluster.environ["KUBECONFIG"]).read_text())
    for setting in settings:
        cluster.kubectl(f"--kubeconfig={path}", "config", *setting)
    return {"KUBECONFIG": str(path)}


def as_account(cluster, tmp_path):
    cluster.kubectl("create", "serviceaccount", "daemon")
    cluster.kubectl("create", "rolebinding", "daemon", "--role=mjolnir",
                    f"--serviceaccount={cluster.namespace}:daemon")  # fmt: skip
    token = cluster.kubectl("create", "token", "daemon").strip()
    return kubeconfig(cluster, tmp_path, ["set-credentials", "admin", f"--token={token}"])


@on_a_reactor
async def test_a_worker_runs_turns_in_a_pod_that_release_removes(reactor, session, cluster):
    one = session(reactor, environment={"OTHER": SECRET})
    assert await one.driver.check() == Health()
    assert cluster.pods() == []
    await one.provision()
    await one.provision()
    assert cluster.pods() == [one.name]
    await one.refusal(NoWorker)

    said = await one.turn('echo "$KEY $HOME"; test -e /var/run/secrets || echo no token')
    assert said.split() == [SECRET, "/workspace/home", "no", "token"]
    assert SECRET not in json.dumps(one.pod())
    one.driver = one.anew()
    assert "again" in await one.turn("echo again")

    await one.driver.release()
    await one.anew().release()
    assert cluster.pods() == []
    await one.refusal(TargetMissing, "no longer exists")


@on_a_reactor
async def test_a_job_carries_megabytes_both_ways(reactor, session):
    one = await session(reactor).provision()
    directory = (await one.driver.directories()).checkouts
    request = {"root": f"{directory}/one", "in_place": directory}
    checkout = (await run_job(one.driver.spawn, "prepare", request))["checkout"]
    content, fetched = os.urandom(8 * 2**20), []
    pieces = (content[at : at + 2**18] for at in range(0, len(content), 2**18))

    async def source():
        return next(pieces, b"")

    async def sink(piece):
        fetched.append(piece)

    file = {"checkout": checkout, "path": "a 'b'"}
    await run_job(one.driver.spawn, "put", {**file, "bytes": len(content)}, source=source)
    await run_job(one.driver.spawn, "fetch", file, sink=sink)
    assert b"".join(fetched) == content


@on_a_reactor
async def test_orphans_are_reaped(reactor, session):
    one = await session(reactor).provision()
    orphan = (await one.inside("sleep 0.1 >/dev/null 2>&1 & echo $!")).stdout.strip()
    while (await one.inside(f"test -e /proc/{int(orphan)}")).status == 0:
        pass


@on_a_reactor
async def test_an_exit_status_is_told_from_a_failure_of_kubectl(reactor, session):
    one = await session(reactor).provision()
    assert (await one.inside("printf oops >&2; exit 1")).status == 1
    await one.driver.release()
    with pytest.raises(Unavailable, match="not found"):
        await one.inside("true")


@on_a_reactor
async def test_a_terminal_opens_in_the_directory(reactor, session, cluster):
    one = await session(reactor).provision()
    directory = "/workspace/it's $here"
    await one.inside('mkdir "/workspace/it\'s \\$here"')
    near, far = pty.openpty()
    argv = one.driver.terminal(directory)
    with subprocess.Popen(argv, env=cluster.environ, stdin=far, stdout=far, stderr=far) as shell:
        os.write(near, b"test -t 0 && pwd >/tmp/where; exit 7\n")
    os.close(near)
    os.close(far)
    assert shell.returncode == 7
    assert (await one.inside("cat /tmp/where")).stdout == f"{directory}\n"


@on_a_reactor
async def test_the_settings_reach_the_pod(reactor, session, cluster):
    cluster.kubectl("create", "serviceaccount", "agent")
    cluster.kubectl(
        "label", "namespace", cluster.namespace, "pod-security.kubernetes.io/enforce=baseline"
    )
    keys = {"service_account": "agent", "node_selector": {"kubernetes.io/os": "linux"}}
    one = await session(reactor, site={"size": Size(0.5, 2**28)}, **keys).provision()
    assert (await one.inside("test -s /var/run/secrets/*/serviceaccount/token")).status == 0
    [container] = one.pod()["spec"]["containers"]
    assert container["resources"]["limits"] == {"cpu": "500m", "memory": str(2**28)}
    assert (await one.inside(HOG)).status == 137


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"requests": {"cpu": "9000"}}, "waiting for a node: .*Insufficient cpu"),
        ({"node_selector": {"pool": "gpu"}}, "waiting for a node: .*selector"),
    ],
)
@on_a_reactor
async def test_a_pending_pod_gives_the_schedulers_words(reactor, session, cluster, keys, reason):
    one = session(reactor, **keys)
    waiting = Deferred.fromCoroutine(one.provision())
    await eventually(reactor, lambda: any(re.search(reason, each) for each in one.progress))
    waiting.addErrback(lambda _: None).cancel()
    impatient = session(reactor, start_seconds=0, site={"name": one.name}, **keys)
    with pytest.raises(Failed, match=f"after 0 s, .*{reason}"):
        await impatient.provision()
    await one.driver.release()
    assert cluster.pods() == []


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"image": "localhost/none:1"}, "cannot pull its image localhost/none:1: .*not present"),
        ({"image": "localhost:1/none", "pull_policy": "auto"}, "cannot pull its image .*refused"),
        ({"image": "localhost/UPPER"}, "cannot pull its image .*lowercase"),
        ({"image": IMAGE_WITHOUT_PYTHON}, "cannot start: .*python3.*not found"),
        ({"service_account": "nobody"}, 'refused the pod: .*"nobody" not found'),
        ({"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}, "refused the pod: .*less than"),
        ({"namespace": "nowhere"}, "claim files does not exist"),
    ],
)
@on_a_reactor
async def test_a_pod_that_cannot_run_says_why_and_is_released(
    reactor, session, cluster, keys, reason
):
    cluster.claim("files")
    one = session(reactor, volume_claim="files", **keys)
    with pytest.raises(Failed, match=reason):
        await one.provision()
    await one.driver.release()
    assert cluster.pods() == []


@on_a_reactor
async def test_a_volume_that_cannot_be_mounted_is_named(reactor, session, cluster):
    cluster.claim("files", type="Socket")
    one = session(reactor, volume_claim="files", start_seconds=1)
    while True:
        with pytest.raises(Failed, match="after 1 s") as caught:
            await one.provision()
        if "is starting on the node node1: MountVolume" in str(caught.value):
            break
    await one.driver.release()


@on_a_reactor
async def test_a_container_that_ran_out_of_memory_keeps_its_files(reactor, session):
    one = await session(reactor, limits={"memory": "128Mi"}).provision()
    await one.turn("echo kept >~/file")
    # With cgroup v1 the kernel kills one process, so process 1 is made the first to go.
    await one.inside(
        f"echo 1000 >/proc/1/oom_score_adj; echo 0 >/proc/self/oom_score_adj; {HOG}; kill 1"
    )
    await one.refusal(NoWorker, "restarted after it ran out of memory (its limit is 128Mi)")
    assert "kept" in await one.turn("cat ~/file")


@on_a_reactor
async def test_a_pod_that_the_kubelet_evicts_is_missing(reactor, session, cluster):
    one = await session(reactor, limits={"ephemeral-storage": "10Mi"}).provision()
    await one.inside("head -c 20000000 /dev/zero >/workspace/large")
    assert "ephemeral local storage" in await one.refusal(TargetMissing, "was evicted")
    with pytest.raises(TargetMissing, match="was evicted"):
        await one.start()
    cluster.kubectl("delete", "pod", one.name)
    await one.refusal(TargetMissing, "was evicted")
    await one.provision()
    await one.refusal(NoWorker)


@on_a_reactor
async def test_a_drained_pod_is_missing(reactor, session, cluster):
    one = await session(reactor).provision()
    # Held, so that it is seen before it goes.
    cluster.kubectl("patch", "pod", one.name, '--patch={"metadata": {"finalizers": ["a.test/b"]}}')
    cluster.evict(one.name)
    await one.refusal(TargetMissing, "was evicted: Eviction API")
    cluster.kubectl("patch", "pod", one.name, '--patch={"metadata": {"finalizers": null}}')


@on_a_reactor
async def test_a_claim_outlives_the_pod_but_not_release(reactor, session, cluster):
    files = cluster.claim("files")
    (files / "theirs").write_text("not ours")
    one = await session(reactor, volume_claim="files", image=UNPRIVILEGED_IMAGE).provision()
    await one.turn("echo kept >~/file; mkdir -p locked/in; chmod 500 locked; ln -s .. ~/up")
    assert "theirs" not in (await one.inside("ls /workspace /workspace/..")).stdout
    first = one.pod()["metadata"]["uid"]

    cluster.evict(one.name)
    one.driver = one.anew()
    await gatherResults([Deferred.fromCoroutine(one.refusal(NoWorker)) for _ in range(3)])
    assert "kept" in await one.turn("cat ~/file")
    assert one.pod()["metadata"]["uid"] != first

    cluster.kubectl("delete", "pod", one.name)
    await one.driver.release()
    await one.refusal(TargetMissing)
    assert (cluster.pods(), os.listdir(files)) == ([], ["theirs"])


@on_a_reactor
async def test_files_that_are_gone_from_the_claim_are_missing(reactor, session, cluster):
    files = cluster.claim("files")
    one = await session(reactor, volume_claim="files").provision()
    cluster.kubectl("delete", "pod", one.name)
    (files / one.name).rename(files / "elsewhere")
    await one.refusal(TargetMissing, "files are gone")
    cluster.kubectl("delete", "pvc/files", f"pod/{one.name}", "--wait=false")
    await one.refusal(TargetMissing, "the volume claim files is gone")
    await one.driver.release()
    assert cluster.pods() == []


@on_a_reactor
async def test_the_documented_role_is_enough(reactor, session, cluster, tmp_path):
    files = cluster.claim("files")
    one = session(reactor, environ=as_account(cluster, tmp_path), volume_claim="files")
    assert (await one.driver.check()).problem.endswith(
        "may not get pods, create pods, delete pods, create pods/exec, get persistentvolumeclaims"
    )
    await one.refusal(Unavailable, "forbidden")

    page = Path(__file__).parents[3].joinpath("docs/how-to/kubernetes.md").read_text()
    cluster.kubectl("create", "--filename=-", stdin=re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    while await one.driver.check() != Health():
        pass
    await one.provision()
    cluster.evict(one.name)
    assert "allowed" in await one.turn("echo allowed")
    await one.driver.release()
    assert (cluster.pods(), os.listdir(files)) == ([], [])


@on_a_reactor
async def test_a_cluster_that_does_not_answer_has_lost_nothing(reactor, session, cluster, tmp_path):
    closed = ["set-cluster", "test", "--server=https://127.0.0.1:1"]
    one = session(reactor, environ=kubeconfig(cluster, tmp_path, closed))
    assert "refused" in (await one.driver.check()).problem
    for attempt in (one.provision, one.connect, one.start, one.driver.release):
        with pytest.raises(Unavailable, match="refused") as caught:
            await attempt()
        assert caught.type is Unavailable


@on_a_reactor
async def test_a_context_named_like_an_option_is_a_name(reactor, session, cluster, tmp_path):
    environ = kubeconfig(cluster, tmp_path, ["rename-context", "--", "test", "--help me"])
    one = await session(reactor, environ=environ, context="--help me").provision()
    await one.refusal(NoWorker)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"environ": {"PATH": "/nowhere"}}, "kubectl is not installed"),
        ({"context": "other"}, "cannot use the context 'other'"),
        ({"namespace": "nowhere"}, 'namespaces "nowhere" not found'),
        ({"volume_claim": "none"}, "the volume claim none does not exist"),
    ],
)
@on_a_reactor
async def test_check_names_what_is_missing(reactor, session, keys, problem):
    assert problem in (await session(reactor, **keys).driver.check()).problem


@on_a_reactor
async def test_a_pod_that_is_not_ours_is_left_alone(reactor, session, cluster):
    one = session(reactor)
    cluster.kubectl("run", one.name, f"--image={IMAGE_WITHOUT_PYTHON}")
    with pytest.raises(Failed, match="not Mjolnir's"):
        await one.provision()
    await one.driver.release()
    assert cluster.pods() == [one.name]


@on_a_reactor
async def test_mounts_are_refused(reactor, session):
    with pytest.raises(Invalid, match="cannot mount"):
        await session(reactor, site={"mounts": (Mount("/a", "/b"),)}).provision()
