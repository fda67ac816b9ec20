"""Commands on a real sshd, through each client."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twisted.internet.defer import CancelledError, Deferred

from mjolnir import config
from mjolnir.model.errors import Unavailable
from mjolnir.targets.machine import Completed, run
from mjolnir.targets.ssh.command import MarkedStream
from tests.support.real_reactor import eventually, on_a_reactor
from tests.support.ssh_clients import outcomes, persistently, problem_of, reaching, started
from tests.support.sshd import CLIENTS, Sshd
from tests.support.workers import is_running, wait_until

each_client = pytest.mark.parametrize("client", CLIENTS)
AWKWARD = [
    "a b",
    "",
    "it's",
    "''",
    '"q"',
    "two\nlines\n",
    "$HOME `id`",
    "=ls",
    "~",
    "*",
    "\\",
    "é!",
]


@pytest.fixture
def sshd(tmp_path):
    with Sshd(tmp_path / "sshd") as sshd:
        yield sshd


@each_client
@on_a_reactor
async def test_commands_give_their_streams_and_status_over_one_connection(reactor, sshd, client):
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        assert sshd.proxy.connections == 0
        script = "cat; echo bad >&2; exit 255"
        assert await run(remote, ["sh", "-c", script], b"in") == Completed(255, "in", "bad\n")
        assert (await run(remote, ["no-such-command"])).status == 127
        assert sshd.proxy.connections == 1
    await eventually(reactor, lambda: sshd.proxy.open_connections == 0)
    assert "closed" in await problem_of(remote)


@each_client
@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
@on_a_reactor
async def test_arguments_and_output_are_exact_under_a_noisy_login(reactor, sshd, client, shell):
    if shutil.which(shell) is None:
        pytest.skip(f"{shell} is not installed")
    (sshd.root / "banner").write_text("Authorised use only\n")
    noise = "printf 'welcome\\377'; echo warning >&2"
    login = f'ForceCommand {noise}; exec {shell} -c "$SSH_ORIGINAL_COMMAND"'
    sshd.configure(login, f"Banner {sshd.root}/banner")
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        echoed = await run(remote, ["printf", "%s|", *AWKWARD])
    assert echoed == Completed(0, "|".join([*AWKWARD, ""]), "")


@given(st.lists(st.sampled_from([b"\xff", b"\xffto", b"\n", b"x"])), st.integers(1, 9))
def test_marks_are_found_however_the_stream_is_cut(pieces, size):
    output = b"".join(pieces)
    whole = output + b"\xfftoken12\n" + output + b"\xfftoken0\n" + b"after"
    stream = MarkedStream(b"\xfftoken")
    assert (
        b"".join(stream.feed(whole[at : at + size]) for at in range(0, len(whole), size)) == output
    )
    assert (stream.noise, stream.values) == (output, [b"12", b"0"])


@each_client
@on_a_reactor
async def test_a_login_that_runs_no_commands_is_quoted(reactor, sshd, client):
    sshd.configure("ForceCommand echo This account is locked.")
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        assert "This account is locked." in await problem_of(remote)


@pytest.mark.slow
@each_client
@on_a_reactor
async def test_thirty_megabytes_pass_each_way_across_changes_of_key(reactor, sshd, client):
    sshd.configure("RekeyLimit 12M")
    data = os.urandom(30 * 2**20)
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        cat = await started(remote, "cat")
        cat.transport.write(data)
        cat.transport.closeStdin()
        assert (await cat.ended).exitCode == 0
    assert hashlib.sha256(cat.output).digest() == hashlib.sha256(data).digest()


class Flood:
    """A producer that writes for as long as it may."""

    def __init__(self, transport):
        self._transport, self.written = transport, 0
        transport.registerProducer(self, True)
        self.resumeProducing()

    def resumeProducing(self):
        self.is_paused = False
        while not self.is_paused and self.written < 2**26:
            self.written += 2**16
            self._transport.write(bytes(2**16))

    def pauseProducing(self):
        self.is_paused = True

    stopProducing = pauseProducing


@each_client
@on_a_reactor
async def test_a_paused_reader_holds_back_the_writer_and_no_other_command(reactor, sshd, client):
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        cat = await started(remote, "cat")
        cat.transport.pauseProducing()
        flood, before = Flood(cat.transport), None
        while flood.written != before:
            before = flood.written
            assert (await run(remote, ["echo", "free"])).stdout == "free\n"
        assert flood.written < 2**24
        assert len(cat.output) <= 2**21
        cat.transport.closeStdin()
        cat.transport.resumeProducing()
        assert (await cat.ended).exitCode == 0
        assert len(cat.output) == flood.written


@each_client
@on_a_reactor
async def test_a_signal_reaches_the_command_and_cancelling_sends_one(reactor, sshd, client):
    pid_file = sshd.home / "pid"
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        sleeper = await started(remote, "sleep", "100")
        sleeper.transport.signalProcess("TERM")
        assert (await sleeper.ended).exitCode == 143
        argv = ["sh", "-c", 'echo $$ > "$HOME/new"; mv "$HOME/new" "$HOME/pid"; exec sleep 100']
        running = Deferred.fromCoroutine(run(remote, argv))
        await eventually(reactor, pid_file.exists)
        await run(remote, ["true"])
        running.cancel()
        with pytest.raises(CancelledError):
            await running
        await eventually(reactor, lambda: not is_running(int(pid_file.read_text())))


@each_client
@on_a_reactor
async def test_cancelling_one_caller_spares_the_login_that_others_await(reactor, sshd, client):
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        for _ in ("logging in", "logged in"):
            first, second = (Deferred.fromCoroutine(run(remote, ["true"])) for _ in range(2))
            first.cancel()
            with pytest.raises(CancelledError):
                await first
            assert (await second).status == 0
        assert sshd.proxy.connections == 1


@pytest.mark.slow
@each_client
@on_a_reactor
async def test_fifty_commands_are_lost_together_and_return_with_no_storm(reactor, sshd, client):
    proxy = sshd.proxy
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        cats = await outcomes(started(remote, "cat") for _ in range(50))
        assert proxy.connections == 7
        proxy.refusing = True
        proxy.cut()
        assert {type(ending) for ending in [await cat.ended for cat in cats]} == {Unavailable}
        refused = await outcomes(started(remote, "cat") for _ in range(50))
        assert all("cannot reach 127.0.0.1" in str(error) for error in refused)
        assert proxy.connections == 8
        proxy.restore()
        again = [persistently(reactor, lambda: started(remote, "cat")) for _ in range(50)]
        cats = await outcomes(again)
        assert proxy.connections == 15
        for cat in cats:
            cat.transport.closeStdin()
        assert [(await cat.ended).exitCode for cat in cats] == [0] * 50
        await eventually(reactor, lambda: proxy.open_connections == 1)


@each_client
@on_a_reactor
async def test_a_host_that_allows_fewer_sessions_gets_more_connections(reactor, sshd, client):
    sshd.configure("MaxSessions 3")
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        for cat in await outcomes(started(remote, "cat") for _ in range(5)):
            cat.transport.closeStdin()
            assert (await cat.ended).exitCode == 0


@each_client
@on_a_reactor
async def test_a_silent_link_is_lost_and_a_silent_host_times_out(reactor, sshd, client):
    impatient = ["-oServerAliveInterval=1", "-oServerAliveCountMax=1", "-oConnectTimeout=1"]
    async with reaching(reactor, sshd, sshd.machine(client, impatient)) as remote:
        cat = await persistently(reactor, lambda: started(remote, "cat"))
        sshd.proxy.freeze()
        assert isinstance(await cat.ended, Unavailable)
        assert "cannot reach" in await problem_of(remote)


@each_client
@on_a_reactor
async def test_an_exchange_costs_one_round_trip(reactor, sshd, client):
    async with reaching(
        reactor, sshd, sshd.machine(client, ["-oServerAliveInterval=600"])
    ) as remote:
        cat = await started(remote, "cat")
        before = sshd.proxy.round_trips
        for count in range(1, 11):
            cat.transport.write(b"x")
            await eventually(reactor, lambda count=count: len(cat.output) == count)
        assert sshd.proxy.round_trips - before <= 10


@on_a_reactor
async def test_with_sharing_off_each_command_logs_in(reactor, sshd):
    sshd.configure("MaxSessions 1")
    async with reaching(reactor, sshd, sshd.machine()) as remote:
        assert "MJ_SSH_CONTROL_MASTER=0" in await problem_of(remote)
    async with reaching(reactor, sshd, sshd.machine(), MJ_SSH_CONTROL_MASTER="0") as remote:
        cats = await outcomes(started(remote, "cat") for _ in range(2))
        assert sshd.proxy.connections == 3
    assert [type(await cat.ended) for cat in cats] == [Unavailable] * 2


@on_a_reactor
async def test_a_long_or_odd_state_directory_does_not_stop_sharing(reactor, sshd):
    async with reaching(reactor, sshd, sshd.machine(), sshd.root / ("100% " * 30)) as remote:
        assert [(await run(remote, ["true"])).status for _ in range(2)] == [0, 0]
        assert sshd.proxy.connections == 1


@on_a_reactor
async def test_the_users_configuration_and_jump_host_are_used(reactor, sshd):
    (sshd.root / "config").write_text(
        f"Host rack\n HostName 127.0.0.1\n RequestTTY force\n RemoteCommand tmux\n"
        f"Host *\n Port {sshd.port}\n IdentityFile {sshd.identity}\n IdentitiesOnly yes\n"
        f" UserKnownHostsFile {sshd.known_hosts}\n ControlPersist 1h\n"
    )
    jump = ("-F", str(sshd.root / "config"), "-J", "127.0.0.1")
    machine = config.MachineSettings("remote", "ssh", "rack", extra_args=jump)
    async with reaching(reactor, sshd, machine) as remote:
        assert (await run(remote, ["echo", "through"])).stdout == "through\n"
        assert sshd.proxy.connections == 2
    await eventually(reactor, lambda: sshd.proxy.open_connections == 0)


DAEMON = """
import json, os, sys
from twisted.internet import defer, protocol, task
from mjolnir import config
from mjolnir.targets.machine import LocalMachine
from mjolnir.targets.ssh import connect_to

async def main(reactor):
    machine = config.MachineSettings("remote", **json.loads(sys.argv[1]))
    local = LocalMachine(reactor, os.environ)
    remote = connect_to(reactor, machine, local, os.environ, sys.argv[2])
    await remote.spawn(["cat"], protocol.ProcessProtocol())
    print("twisted.conch" in sys.modules, flush=True)
    await defer.Deferred()

task.react(main)
"""


@pytest.fixture
def short_directory():
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        yield directory


def test_shared_connections_end_when_the_daemon_is_killed(sshd, short_directory):
    keys = tomllib.loads(sshd.toml())["machines"]["remote"]
    argv = [sys.executable, "-c", DAEMON, json.dumps(keys), short_directory]
    environ = {"PATH": os.defpath, "HOME": str(sshd.root)}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env=environ, cwd=sshd.root) as daemon:
        try:
            assert daemon.stdout.readline() == b"False\n"
            assert sshd.proxy.open_connections == 1
        finally:
            daemon.kill()
    wait_until(lambda: sshd.proxy.open_connections == 0)
