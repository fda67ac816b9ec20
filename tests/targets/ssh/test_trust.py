"""Which hosts each client believes, which keys it logs in with, and which options it takes."""

import os
import subprocess
import tempfile

import pytest

from mjolnir import config
from mjolnir.model.errors import Unavailable
from mjolnir.targets.machine import run
from mjolnir.targets.ssh.conch.known_hosts import KnownHost
from mjolnir.targets.ssh.conch.settings import settings_of
from mjolnir.targets.ssh.options import options_of
from tests.support.real_reactor import on_a_reactor
from tests.support.ssh_clients import persistently, problem_of, reaching
from tests.support.sshd import CLIENTS, Sshd, make_key
from tests.support.workers import wait_until

each_client = pytest.mark.parametrize("client", CLIENTS)


@pytest.fixture
def sshd(tmp_path):
    with Sshd(tmp_path / "the sshd") as sshd:
        yield sshd


@pytest.fixture
def agent(sshd):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        socket = f"{short}/agent"
        argv = ["ssh-agent", "-D", "-a", socket]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, env={"PATH": os.defpath}) as process:
            wait_until(lambda: os.path.exists(socket))
            yield socket
            process.terminate()


@each_client
@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("127.0.0.2 {key}", "host key is not known"),
        ("{name} {other}", "host key has changed from that in {file}:1"),
        ("{name} {key}\n@revoked * {key}", "host key is revoked"),
    ],
    ids=["unknown", "changed", "revoked"],
)
@on_a_reactor
async def test_a_doubtful_host_is_refused_until_its_key_is_put_right(
    reactor, sshd, client, lines, problem
):
    right = sshd.known_hosts.read_text()
    wrong = lines.format(name=sshd.known_as, key=sshd.host_key, other=make_key(sshd.root / "other"))
    sshd.known_hosts.write_text(wrong)
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        assert problem.format(file=sshd.known_hosts) in await problem_of(remote)
        assert sshd.known_hosts.read_text() == wrong
        assert "Accepted" not in sshd.log
        sshd.known_hosts.write_text(right)
        assert (await persistently(reactor, lambda: run(remote, ["true"]))).status == 0


@on_a_reactor
async def test_a_lax_ssh_configuration_does_not_turn_verification_off(reactor, sshd):
    lax = "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\n"
    (sshd.root / "config").write_text(lax)
    sshd.known_hosts.write_text("")
    machine = sshd.machine(extra_args=["-F", str(sshd.root / "config")])
    async with reaching(reactor, sshd, machine) as remote:
        assert "host key is not known" in await problem_of(remote)


@each_client
@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
@on_a_reactor
async def test_other_kinds_of_key_work_for_the_user_and_in_a_hashed_known_hosts(
    reactor, sshd, client, kind
):
    key = make_key(sshd.root / kind, kind)
    sshd.configure(f'HostKey "{sshd.root / kind}"')
    sshd.authorized_keys.write_text(key)
    sshd.known_hosts.write_text(f"{sshd.known_as} {key}\n")
    subprocess.run(["ssh-keygen", "-Hf", sshd.known_hosts], check=True, capture_output=True)
    async with reaching(reactor, sshd, sshd.machine(client)) as remote:
        assert "Permission denied" in await problem_of(remote)
    machine = sshd.machine(client, ["-i", str(sshd.root / kind)])
    async with reaching(reactor, sshd, machine, SSH_AUTH_SOCK=f"{sshd.root}/gone") as remote:
        assert (await run(remote, ["true"])).status == 0


@each_client
@on_a_reactor
async def test_an_agent_signs_for_a_key_that_has_a_passphrase(reactor, sshd, agent, client):
    key = sshd.root / "locked"
    sshd.authorized_keys.write_text(make_key(key, "rsa"))
    environ = {"PATH": os.defpath, "SSH_AUTH_SOCK": agent}
    subprocess.run(["ssh-add", "-q", key], check=True, env=environ)
    lock = ["ssh-keygen", "-p", "-a", "1", "-N", "a passphrase", "-f", key]
    subprocess.run(lock, check=True, capture_output=True)
    machine = sshd.machine(client, identity_file=str(key))
    async with reaching(reactor, sshd, machine) as remote:
        assert "Permission denied" in await problem_of(remote)
    async with reaching(reactor, sshd, machine, SSH_AUTH_SOCK=agent) as remote:
        assert (await run(remote, ["true"])).status == 0


@on_a_reactor
async def test_conch_says_when_a_host_shares_no_cipher_with_it(reactor, sshd):
    sshd.configure("Ciphers chacha20-poly1305@openssh.com")
    async with reaching(reactor, sshd, sshd.machine("conch")) as remote:
        assert '"openssh"' in await problem_of(remote)


@pytest.mark.parametrize(
    ("line", "is_trusted"),
    [
        ("other,[Rack.example]:22? ssh-ed25519 a2V5 a comment\r", True),
        ("[*.example]:222 ssh-ed25519 a2V5", True),
        ("nonsense\n|1|bad ssh-ed25519 a2V5\n\n  *\tssh-ed25519\ta2V5", True),
        ("rack.example ssh-ed25519 a2V5", False),
        ("*,![rack.*]:222 ssh-ed25519 a2V5", False),
        ("#,* ssh-ed25519 a2V5", False),
        ("@cert-authority * ssh-ed25519 a2V5", False),
    ],
)
def test_known_hosts_patterns(line, is_trusted):
    known = KnownHost("[rack.example]:222", {"known_hosts": line})
    assert (known.objection(b"key") is None) == is_trusted


def rack(*extra_args):
    return config.MachineSettings("rack", "ssh", "ada@Rack", extra_args=extra_args)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-o", "StrictHostKeyChecking=no"], "always verified"),
        (["-4ostricthostkeychecking  accept-new"], "always verified"),
        (["-o", "NoHostAuthenticationForLocalhost = yes"], "always verified"),
        (["-tt"], "-t would break"),
        (["-oControlPath=/tmp/x"], "ControlPath would break"),
        (["-p"], "-p requires argument"),
        (["elsewhere"], "'elsewhere' is not an option"),
    ],
)
def test_options_that_are_unsafe_or_malformed_are_refused(arguments, problem):
    with pytest.raises(Unavailable, match=f"machines.rack.extra_args: .*{problem}"):
        options_of(rack(*arguments))


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-J", "gate", "-A"], "cannot honour ProxyJump, -A"),
        (["-F", "config"], "cannot honour -F"),
        (["-p", "ssh"], "Port must be 1 to 65535"),
        (["-oIdentityFile=%d/key"], "cannot expand the tokens in IdentityFile"),
    ],
)
def test_conch_names_the_options_that_it_cannot_honour(arguments, problem):
    with pytest.raises(Unavailable, match=problem):
        settings_of(rack(*arguments), {"HOME": "/home/ada"})


def test_conch_reads_options_as_ssh_does():
    machine = rack("-p222", "-oPort=9", "-i", "~/a key", "-o", 'UserKnownHostsFile ~/a "/b c"')
    settings = settings_of(machine, {"HOME": "/home/ada"})
    assert (settings.user, settings.port, settings.known_as) == ("ada", 222, "[rack]:222")
    assert settings.identity_files == ["/home/ada/a key"]
    assert settings.known_hosts_files[:2] == ["/home/ada/a", "/b c"]
