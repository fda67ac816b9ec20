"""The real Claude and Codex on a subscription, whose token endpoint is a stand-in."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import tomlkit

from mjolnir.harnesses import HARNESSES
from tests.sessions.test_real_agents import (
    START_SECONDS,
    UNCONSTRAINED,
    claude_and_codex,
    daemon_with,
    lend_claude_to,
    mj,
    ssh_host,
)
from tests.support.daemon import wait_until
from tests.support.podman import private_podman
from tests.support.sessions import start_session
from tests.support.subscription import subscription

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def provider(stack, tmp_path, kind):
    return stack.enter_context(subscription(kind, tmp_path / "provider"))


@pytest.fixture
def start(stack, tmp_path, project, provider):
    """Starts a daemon, and a session on each of these targets at once."""

    def start(*targets, seconds):
        profile = tomlkit.dumps({"profiles": {"own": provider.profile()}})
        podman = stack.enter_context(private_podman()) if "box" in targets else None
        box = lend_claude_to(podman) if podman else ""
        toml = "\n".join([UNCONSTRAINED, ssh_host(stack, tmp_path), box, profile])
        daemon = stack.enter_context(daemon_with(tmp_path, toml=toml, engine=podman))
        provider.sign_in(seconds)

        def on(target):
            return start_session(
                daemon, project, profile_id="own", target_id=target, project_is_local=True
            )

        with ThreadPoolExecutor(len(targets)) as pool:
            sessions = list(pool.map(on, targets))
        for session in sessions:
            stack.callback(session.destroy)
        return daemon, sessions

    return start


def all_answer(sessions, word):
    turns = [session.prompt(f"say: {word}") for session in sessions]
    results = [session.wait(turn) for session, turn in zip(sessions, turns, strict=True)]
    assert [each.get("final_message") for each in results] == [word] * len(sessions), results


@claude_and_codex
def test_sessions_elsewhere_outlive_their_first_token(tmp_path, provider, start, kind):
    targets = ["host", "sandbox", *(["box"] if kind == "claude" else [])]
    _, sessions = start(*targets, seconds=HARNESSES[kind].renewal.lead_seconds + 60)
    first = provider.access_token
    all_answer(sessions, "before")
    assert provider.renewals == 0
    wait_until(lambda: provider.access_token != first, timeout=START_SECONDS)
    [copy] = (tmp_path / "host").rglob(f"staged-home/{provider.login_file.name}")
    wait_until(lambda: provider.access_token in copy.read_text())
    all_answer(sessions, "after")
    assert (provider.renewals, provider.reuses) == (1, 0)
    assert provider.refresh_token not in copy.read_text()


@claude_and_codex
def test_ten_that_start_on_an_expired_token_leave_the_person_signed_in(provider, start):
    _, sessions = start(*["localhost"] * 6, *["host", "sandbox"] * 2, seconds=-60)
    all_answer(sessions, "hello")
    # The Codex that is asked to renew an expired token may have done so as it started, too.
    assert (provider.renewals in (1, 2), provider.reuses) == (True, 0)
    assert provider.refresh_token in provider.login_file.read_text()


@claude_and_codex
def test_a_login_that_has_ended_holds_the_queue_until_there_is_another(provider, start):
    daemon, sessions = start("localhost", "host", "sandbox", seconds=3600)
    provider.end_login()
    turns = [(each.prompt("say: first"), each.prompt("say: next", queue=True)) for each in sessions]
    for session, (first, _) in zip(sessions, turns, strict=True):
        result = session.wait(first)
        assert result["outcome"] == "error"
        wait_until(lambda session=session: session.get().get("hold"), result["message"])
        assert "`mj login --profile own`" in mj(daemon, "sessions", "-s", session.id)
    daemon.kill()
    daemon.start()
    assert not any("next" in each.texts("agent") for each in sessions)
    provider.sign_in()
    for session, (_, queued) in zip(sessions, turns, strict=True):
        assert session.wait(queued)["final_message"] == "next"
        assert session.texts("agent")[-2:] == ["first", "next"]
