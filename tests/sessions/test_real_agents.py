"""The real Claude and Codex, driven through a real daemon and `mj`."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from mjolnir.harnesses import HARNESSES
from tests.support import real_agents
from tests.support.daemon import SCRIPTS, Daemon, is_running
from tests.support.podman import private_podman
from tests.support.processes import kill_under, processes_under
from tests.support.repositories import git, status
from tests.support.sessions import MESSY_WORK, RemoteSession, start_session, state_of
from tests.support.sshd import Sshd

pytestmark = pytest.mark.agents

claude_and_codex = pytest.mark.parametrize("kind", ["claude", "codex"])
on_request = pytest.mark.skipif(
    not os.environ.get("MJ_TEST_TRAVEL"), reason="slow: set MJ_TEST_TRAVEL=1 to run it"
)

UNCONSTRAINED = '[targets.localhost]\nkind = "bare"\npermissions = "yolo"\n'
START_SECONDS = 150
BASH_CALL = '"name":"Bash","input"'


@contextmanager
def daemon_with(root, *kinds, toml=UNCONSTRAINED, engine=None):
    """A daemon with a profile for each kind, whose id is the kind."""
    daemon = Daemon(root / "daemon")
    daemon.env |= real_agents.base_environment(daemon.home)
    daemon.env["PATH"] = f"{SCRIPTS}:{daemon.env['PATH']}"
    if engine is not None:
        engine.serve(daemon.env)
    with real_agents.serve_models(root / "model.log") as url:
        agents = [real_agents.prepare(kind, daemon.home, url) for kind in kinds]
        daemon.configure("\n".join([toml, *(agent.profile_toml() for agent in agents)]))
        with daemon:
            yield daemon
            assert "Traceback" not in daemon.log, daemon.log


def ssh_host(stack, root):
    """The configuration of a target called `host`."""
    stack.callback(kill_under, root / "host")
    sshd = stack.enter_context(Sshd(root / "host", environ={"PATH": os.environ["PATH"]}))
    # The host finds its adapter installed already.
    (sshd.home / "work").mkdir()
    (sshd.home / "work" / "cache").symlink_to(real_agents.cache_dir())
    host = '[targets.host]\nkind = "bare"\nmachine = "remote"\npermissions = "yolo"\n'
    return sshd.toml(workspace_prefix="work") + host


def mj(daemon, *arguments, cwd=None):
    done = daemon.mj(*arguments, cwd=cwd, timeout=START_SECONDS)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def recalled(session):
    """The earlier prompts that the agent's next request to the model holds."""
    return json.loads(session.answer("recall"))


def settings_of(session):
    return {option["key"]: option["current"] for option in session.get()["config_options"]}


def agent_pid(session):
    """Before any turn, since a checkpoint trims the journal."""
    journal = (session.worker_directory / "journal").read_text()
    [pid] = re.findall(r'"agent_ready","pid":(\d+)', journal)
    return int(pid)


def records_of(daemon, kind):
    """The conversations that the agent itself has written down."""
    home = daemon.home / HARNESSES[kind].default_home
    return "".join(path.read_text() for path in home.rglob("*.jsonl"))


@claude_and_codex
def test_mj_run_edits_a_clone_and_mj_diff_shows_it(tmp_path, project, kind):
    before = state_of(project)
    edit = "run: echo marmalade >> README.md"
    with daemon_with(tmp_path, kind, toml="") as daemon:
        shown = mj(daemon, "run", "--profile", kind, edit, cwd=project)
        [listed] = daemon.call("GET", "/sessions")["sessions"]
        assert "\n+marmalade\n" in mj(daemon, "diff", "--session", listed["id"][:8])
        assert "done" in shown
        assert state_of(project) == before


@claude_and_codex
def test_a_streaming_turn_and_a_queued_one_outlive_a_killed_daemon(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        session = start_session(daemon, project, profile_id=kind)
        agent = agent_pid(session)
        streaming = session.prompt("slow: 6")
        queued = session.prompt("fail: 401", queue=True)
        session.until_said("tick\ntick")
        daemon.kill()
        daemon.start()

        first, second = session.wait(streaming), session.wait(queued)
        assert (first["outcome"], second["outcome"]) == ("finished", "error"), (first, second)
        assert re.fullmatch(r"(tick\n)+done", first["final_message"])
        assert first["final_message"] in session.texts("agent")
        # The agent's own record is of what the model sent, so it tells how many chunks there were.
        assert json.dumps(first["final_message"]) in records_of(daemon, kind)
        assert session.texts("user") == ["slow: 6", "fail: 401"]
        assert is_running(agent)


def test_claude_is_suspended_resumed_and_forked_then_hands_over_to_codex(tmp_path, project):
    with daemon_with(tmp_path, "claude", "codex") as daemon:
        session = start_session(daemon, project, profile_id="claude", prompt=MESSY_WORK)
        before = state_of(session.directory)
        assert git(session.directory, "stash", "list")
        assert "1 MM" in status(session.directory)
        checkout = session.directory
        mj(daemon, "suspend", "-s", session.id, "--acknowledge-unpublished-work")
        assert not checkout.exists()
        assert not processes_under(checkout)
        daemon.stop()
        # Only the checkpoint has the conversation now.
        shutil.rmtree(daemon.home / ".claude" / "projects")
        daemon.start()
        mj(daemon, "resume", "-s", session.id)
        assert state_of(session.directory) == before
        assert recalled(session) == [MESSY_WORK]
        # A handoff would have the earlier prompt too, but not the call itself.
        assert BASH_CALL in records_of(daemon, "claude")

        fork = RemoteSession(daemon, mj(daemon, "fork", "-s", session.id).strip())
        assert fork.directory != session.directory
        assert state_of(fork.directory) == before
        assert recalled(fork) == [MESSY_WORK, "recall"]
        fork.answer("run: touch only-in-the-fork")
        assert (fork.directory / "only-in-the-fork").exists()
        assert recalled(session) == [MESSY_WORK, "recall"]
        fork.destroy()

        mj(daemon, "move", "-s", session.id, "--profile", "codex", "--yes")
        assert session.get()["profile_id"] == "codex"
        assert state_of(session.directory) == before
        session.answer("run: echo codex > next.txt")
        assert (session.directory / "next.txt").read_text() == "codex\n"
        assert MESSY_WORK in records_of(daemon, "codex")
        assert "only-in-the-fork" not in records_of(daemon, "codex")


@claude_and_codex
def test_a_discovered_model_and_effort_are_those_of_a_new_session(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        route = f"/profiles/{kind}/config"
        usual = daemon.call("GET", route, timeout=START_SECONDS)
        assert daemon.call("GET", "/sessions")["sessions"] == []
        model = next(each["value"] for each in usual["models"] if each["value"] != usual["model"])
        offered = daemon.call("GET", f"{route}?model={model}", timeout=START_SECONDS)
        assert "low" in [each["value"] for each in offered["efforts"]]

        session = start_session(daemon, project, profile_id=kind, model=model, effort="low")
        assert session.answer("say: marmalade") == "marmalade"
        chosen = settings_of(session)
        assert (chosen["model"], chosen["effort"]) == (model, "low")
        assert '"effort":"low"' in records_of(daemon, kind)


def lend_claude_to(podman):
    """Give its containers this namespace's loopback, and the programs that Claude needs."""
    real_agents.require_no_network()
    programs = {name: os.path.realpath(shutil.which(name)) for name in ("node", "bash")}
    installed = real_agents.installed("claude").partition("/node_modules/")[0]
    native = Path(installed).glob("node_modules/@anthropic-ai/*/claude")
    linked = subprocess.run(["ldd", *programs.values(), *native], capture_output=True, text=True)
    mounts = {path: os.path.realpath(path) for path in re.findall(r"(/\S+) \(0x", linked.stdout)}
    mounts |= {f"/usr/bin/{name}": path for name, path in programs.items()}
    package = HARNESSES["claude"].package
    mounts[f"/adapters/{package.name}@{package.version}"] = installed
    volumes = [f"{source}:{destination}:ro" for destination, source in mounts.items()]
    settings = f'netns = "host"\nvolumes = {json.dumps(volumes)}'
    file = Path(podman.root, "containers.conf")
    file.write_text(file.read_text().replace('netns = "none"', settings))
    return podman.target_toml("box") + 'environment = { MJ_ADAPTERS_DIR = "/adapters" }\n'


@on_request
@pytest.mark.timeout(600)
def test_claude_keeps_its_conversation_over_ssh_and_in_a_container(tmp_path, project):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.invalid")
    with ExitStack() as stack:
        host = ssh_host(stack, tmp_path)
        podman = stack.enter_context(private_podman())
        toml = "\n".join([UNCONSTRAINED, host, lend_claude_to(podman)])
        daemon = stack.enter_context(daemon_with(tmp_path, "claude", toml=toml, engine=podman))
        (daemon.home / ".claude" / "CLAUDE.md").write_text("staged\n")

        session = start_session(
            daemon, project, profile_id="claude", target_id="host", project_is_local=True
        )
        stack.callback(session.destroy)
        said = []
        for here, there in [("host", "box"), ("box", "localhost"), ("localhost", None)]:
            assert session.get()["target_id"] == here
            said.append(f'run: cat "${{CLAUDE_CONFIG_DIR:-$HOME/.claude}}/CLAUDE.md" > {here}.txt')
            session.answer(said[-1])
            assert recalled(session) == said
            said.append("recall")
            if there:
                mj(daemon, "move", "-s", session.id, "--target", there, "--yes")
        for name in ("host", "box", "localhost"):
            assert (session.directory / f"{name}.txt").read_text() == "staged\n"
        assert records_of(daemon, "claude").count(BASH_CALL) == 3
        assert not (tmp_path / "host" / "home" / ".claude").exists()


@claude_and_codex
@pytest.mark.parametrize("target", ["localhost", pytest.param("host", marks=on_request)])
def test_the_model_is_never_sent_a_turn_that_was_rewound(tmp_path, project, kind, target):
    """`recall` is answered by the model's server, from the request that it was sent."""
    with ExitStack() as stack:
        toml = UNCONSTRAINED
        if target == "host":
            toml += ssh_host(stack, tmp_path)
        daemon = stack.enter_context(daemon_with(tmp_path, kind, toml=toml))
        good, bad = "run: echo good > value", "run: echo bad > value"
        session = start_session(
            daemon, project, profile_id=kind, target_id=target, project_is_local=True, prompt=good
        )
        turn = session.wait(session.prompt(bad))["turn_id"]
        assert session.post("/rewind", before_turn_id=turn)["conversation"] == "native"
        assert (session.directory / "value").read_text() == "good\n"
        assert recalled(session) == [good]
        assert [each["files"] for each in session.get("/turns")["turns"]] == [["value"]] * 2 + [[]]
        costs = [
            row.split("$")[1].split()[0] for row in mj(daemon, "log", session.id).splitlines()[1:]
        ]
        assert float(costs[0]) >= float(costs[2]) > 0

        session.suspend()
        session.resume()
        assert session.post("/rewind", undo=True)["conversation"] == "native"
        assert (session.directory / "value").read_text() == "bad\n"
        assert recalled(session) == [good, bad]

        fork = RemoteSession(daemon, mj(daemon, "fork", session.id, "--before", str(turn)).strip())
        assert (fork.directory / "value").read_text() == "good\n"
        assert recalled(fork) == [good]
        assert not any("briefed" in text for text in [*fork.texts(), *session.texts()])
