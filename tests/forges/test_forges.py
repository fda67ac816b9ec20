"""The GitHub and GitLab files against their stand-ins, and the logins that reach a forge."""

import os
import shutil
import subprocess

import pytest
from attrs import evolve
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from mjolnir.forges.api import Api, ApiResponse, ApiToken, Denied
from mjolnir.forges.github import GitHubForge
from mjolnir.forges.gitlab import GitLabForge
from mjolnir.forges.logins import for_helpers
from mjolnir.forges.rest import RepositoryApi
from tests.support.forges import GitHubPulls, GitLabPulls
from tests.support.repositories import git


def now(work):
    results = []
    Deferred.fromCoroutine(work).addBoth(results.append)
    [result] = results
    return result.raiseException() if hasattr(result, "raiseException") else result


def client(send, base, secret):
    async def token():
        return ApiToken(secret, "the test")

    return RepositoryApi(Api(Clock(), send), base, token, lambda token: None, "per_page")


@pytest.fixture(params=[GitHubPulls, GitLabPulls])
def both(request, project, tmp_path):
    """The stand-in, and the code that talks to it."""
    server = request.param()
    server.repositories = tmp_path
    git(project, "switch", "-qc", "work")
    git(project, "commit", "-q", "--allow-empty", "-m", "Work")
    git(tmp_path, "clone", "-q", "--bare", str(project), "acme/web.git")

    async def send(method, url, headers, body):
        lowered = {name.lower(): value for name, value in headers.items()}
        return ApiResponse(*server.answer(method, url, lowered, body))

    if request.param is GitHubPulls:
        return server, GitHubForge(
            client(send, f"{server.api}/repos/acme/web", server.token), "acme"
        )
    return server, GitLabForge(
        client(send, f"{server.url}/api/v4/projects/acme%2Fweb", server.token)
    )


def test_a_pull_request_is_opened_checked_reviewed_and_merged(both):
    server, forge = both
    pull = now(forge.open("work", "main", "Title", "Done\n/merge"))
    assert [each.body for each in now(forge.pulls_from("work"))] == ["Done\n/merge"]
    assert ("\n/merge" in server.pulls[1]["body"]) == isinstance(server, GitHubPulls)
    assert now(forge.checks(pull)) == []
    server.check(pull.head, "unit", "failure", "1 != 2")
    [check] = now(forge.checks(pull))
    assert (check.name, check.outcome, now(forge.log(pull, check.job))) == (
        "unit",
        "failed",
        "1 != 2",
    )
    assert now(forge.checks(evolve(pull, head="f" * 40))) == []

    server.remark(1, "colleague", "Here", path="a.py")
    server.remark(1, "colleague", verdict="approve")
    remarks = {(each.text, each.place, each.verdict, each.commit) for each in now(forge.remarks(1))}
    assert remarks == {("Here", "a.py:1", None, None), ("", None, "approved", pull.head)}
    assert [now(forge.can_write(each)) for each in ("colleague", "reader")] == [True, False]
    with pytest.raises(Denied):
        now(forge.merge(evolve(pull, head="f" * 40), squash=False))
    now(forge.merge(pull, squash=False))
    merged = now(forge.pull(1))
    assert (merged.state, merged.merge_commit) == ("merged", git(server.bare, "rev-parse", "main"))


def test_a_comment_after_a_full_page_that_has_not_changed_is_read(both):
    server, forge = both
    now(forge.open("work", "main", "Title", ""))
    server.remark(1, "colleague", "Again")
    server.remarks[1] *= 100
    assert len(now(forge.remarks(1))) == 100
    server.remark(1, "colleague", "Last")
    assert now(forge.remarks(1))[-1].text == "Last"
    assert 304 in [status for _, status in server.requests]


def test_the_last_to_set_a_label_is_its_labeller(both):
    server, forge = both
    number = server.issue("Title", None)
    for user, label in ("colleague", "agent"), ("reader", "agent"), ("colleague", "bug"):
        server.label(number, user, label)
    assert now(forge.issues_labelled("agent")) == [now(forge.issue(number))]
    assert now(forge.labeller(number, "agent")) == "reader"


def test_a_log_on_another_host_is_fetched_without_the_token():
    async def send(method, url, headers, body):
        if url.startswith("https://forge.test/"):
            return ApiResponse(302, {"location": "https://store.test/log?signed"}, b"")
        return ApiResponse(200, {}, f"{headers}\n##[error]Exit 1\nClearing up".encode())

    log = now(GitHubForge(client(send, "https://forge.test/r", "SECRET"), "acme").log(None, "7"))
    assert log.endswith("Exit 1")
    assert "SECRET" not in log


@pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
def test_gh_is_not_let_offer_a_variables_token_for_any_host(tmp_path):
    def asked(environ):
        command, question = (
            ["gh", "auth", "git-credential", "get"],
            b"protocol=https\nhost=x.test\n",
        )
        return subprocess.run(command, input=question, env=environ, capture_output=True).stdout

    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GH_ENTERPRISE_TOKEN": "SECRET"}
    assert b"SECRET" in asked(environ)
    assert b"SECRET" not in asked(for_helpers(environ))
