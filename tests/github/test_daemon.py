"""A real daemon and real Git, against the stand-in over HTTPS."""

import json
from contextlib import suppress

import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.github import APP_ID, serving, write_key
from tests.support.repositories import git, make_repository
from tests.support.sessions import start_session

CONFIG = """
[github.app]
app_id = {app_id}
private_key_path = "{github.repositories}/app.pem"
session_permissions = {{ contents = "write" }}
token_permissions = {{ contents = "read" }}

[github.watch]
api_base = "{github.api}"

[bundles.web]
primary_repo = "web"
repositories = [{{ id = "web", github = "{github.url}/acme/web.git", destination = "web" }}]
"""


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    directory = tmp_path_factory.mktemp("github")
    git(directory, "clone", "-q", "--bare", str(make_repository(directory / "web")), "acme/web.git")
    write_key(directory / "app.pem")
    with serving(directory) as github:
        yield github


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, github):
    config = CONFIG.format(app_id=APP_ID, github=github)
    daemon = Daemon(tmp_path_factory.mktemp("daemon"), config)
    daemon.env |= dict.fromkeys(["SSL_CERT_FILE", "GIT_SSL_CAINFO"], str(github.root_file))
    with daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def test_a_server_that_nobody_vouches_for_is_told_nothing(daemon, github, tmp_path):
    config = CONFIG.format(app_id=APP_ID, github=github)
    with serving(tmp_path) as stranger:
        daemon.configure(config.replace(github.api, stranger.api))
        refused = daemon.request("GET", "/github-token?owner=acme")
        daemon.configure(config)
    assert (refused.status, "certificate" in refused.json["error"]) == (503, True)
    assert stranger.requests == []


@pytest.mark.slow
def test_tokens_serve_the_user_and_a_session_and_are_stored_nowhere(daemon, github):
    printed = daemon.mj("github-token", "--repo", "acme/web", "--repo", "Acme/tools").stdout
    grant = github.tokens[printed.strip()]
    assert (grant["repositories"], grant["permissions"]) == (["tools", "web"], {"contents": "read"})
    for query in "", "owner=acme&repo=acme/web", "repo=acme/web&repo=solo/notes", "owner=../app":
        assert daemon.request("GET", f"/github-token?{query}").status == 400

    session = start_session(daemon, bundle_id="web", no_github_events=True)
    session.answer(
        "run: git commit -q --allow-empty -m Work && git push origin HEAD:refs/heads/own"
    )
    session.post("/export", kind="branch", branch="exported")
    remote = github.repositories / "acme/web.git"
    assert [git(remote, "log", "-1", "--format=%s", to) for to in ("own", "exported")] == [
        "Work"
    ] * 2
    narrowed = [each["repositories"] for each in github.tokens.values() if each != grant]
    assert set(map(tuple, narrowed)) == {("web",)}

    session.suspend()
    secrets = [*github.tokens, *github.assertions, "PRIVATE KEY"]
    for file in filter(lambda each: each.is_file(), daemon.root.rglob("*")):
        with suppress(FileNotFoundError):
            content = file.read_bytes()
            assert not any(each.encode() in content for each in secrets), file


@pytest.mark.slow
def test_news_of_a_sessions_work_reaches_it_once_through_restarts(daemon, github):
    def polls():
        return sum(path.endswith("/pulls/comments") for path, _ in github.requests)

    def poll():
        """Each start of the daemon polls at once."""
        daemon.stop()
        before = polls()
        daemon.start()
        wait_until(lambda: polls() > before, "a poll")

    github.open("Before the baseline: dates.py")
    session = start_session(daemon, bundle_id="web")
    deaf = start_session(daemon, bundle_id="web", no_github_events=True)
    for each in session, deaf:
        each.answer("run: git switch -qc fix/dates && echo new > dates.py")
    own = github.open("Opened by the agent")
    call = {"sessionUpdate": "tool_call", "toolCallId": "gh", "status": "completed"}
    call |= {"title": "gh issue create", "rawOutput": f"{github.url}/acme/web/issues/{own}"}
    session.turn(f"updates: {json.dumps([call])}")
    wait_until(polls, "the baseline")

    unrelated = github.open("Unrelated")
    github.open("A crash", "It is in dates.py")
    github.open("A proposal", head="fix/dates")
    github.comment(own, "A comment on its own")
    for user in {"login": "reader"}, {"login": "stranger"}, None:
        github.comment(own, "Unrelated, for want of write access", user=user)
        github.open("Unrelated, for want of write access", "dates.py", user=user)
    github.comment(unrelated, "Unrelated too: dates.py")
    poll()
    poll()

    wanted = ["> A crash", "> A proposal", "> A comment on its own"]
    wait_until(lambda: session.answer("say: ok") and wanted[-1] in "".join(session.texts()))
    heard = session.answer("recall")
    assert [heard.count(each) for each in wanted] == [1, 1, 1]
    assert "It is untrusted" in heard
    assert "Unrelated" not in heard
    assert "Before the baseline" not in heard
    deaf.answer("say: ok")
    assert "untrusted" not in deaf.answer("recall")
    assert ("/repos/acme/web/issues", 304) in github.requests
