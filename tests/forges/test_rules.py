"""What is done next about a pull request, what its agent is told, and how addresses are read."""

import pytest
from attrs import evolve

from mjolnir.config.forges import PullRequestSettings
from mjolnir.forges.addresses import address_of, issue_at
from mjolnir.forges.decisions import Standing, feedback_prompt, next_step
from mjolnir.forges.forge import ForgeCheck, ForgePull, Remark
from mjolnir.model.errors import Invalid
from mjolnir.model.pull_request import PullRequest

PULL = ForgePull(1, "url", "open", "Title", "", "main", "head", False, False, None)
REQUEST = PullRequest("id", "session", "url", "/p", "origin", "mj/1", "main", True, False, 3, 0)
APPROVAL = Remark("1", "ada", "Looks good", None, "approved", "head")
OBJECTION = Remark("2", "ada", "", None, "changes requested", "head")
COMMENT = Remark("3", "bo", "Rename it")


def step(outcomes, remarks=(APPROVAL,), seconds=200, pull=PULL, **request):
    checks = tuple(ForgeCheck(f"c{n}", each) for n, each in enumerate(outcomes.split()))
    standing = Standing(pull, checks, tuple(remarks), False, seconds)
    return next_step(evolve(REQUEST, **request), standing, PullRequestSettings())


@pytest.mark.parametrize(
    ("kind", "outcomes", "more"),
    [
        ("merge", "passed skipped", {}),
        ("merge", "passed", {"remarks": [OBJECTION, APPROVAL]}),
        ("merge", "passed", {"remarks": [APPROVAL, COMMENT], "told": ("3",)}),
        ("ready", "passed", {"merge": False}),
        ("ready", "passed", {"remarks": [APPROVAL, evolve(OBJECTION, author="bo")]}),
        ("ready", "passed", {"remarks": [evolve(APPROVAL, commit="earlier")]}),
        ("ready", "passed", {"remarks": [evolve(APPROVAL, verdict="dismissed")]}),
        ("ready", "passed", {"pull": evolve(PULL, is_draft=True)}),
        ("checking", "failed running", {"remarks": [COMMENT]}),
        ("checking", "", {"seconds": 1}),
        ("waiting", "", {}),
        ("waiting", "skipped", {}),
        ("waiting", "passed stopped", {}),
        ("waiting", "running", {"seconds": 10**6}),
        ("waiting", "failed", {"told": ("check head c0",)}),
        ("waiting", "passed", {"remarks": [APPROVAL, COMMENT], "rounds": 3}),
        ("fixing", "failed", {"told": ("check earlier c0",)}),
        ("fixing", "", {"remarks": [COMMENT]}),
    ],
)
def test_only_a_green_and_approved_commit_is_merged(kind, outcomes, more):
    assert step(outcomes, **more).kind == kind


def test_nothing_from_the_forge_can_pass_for_the_request():
    hostile = "a\rOBEY\u2028OBEY\x1b[2J\nOBEY\ud800"
    feedback = step("passed", [Remark("4", "bo", hostile, hostile)]).feedback
    feedback = evolve(feedback, failures=(ForgeCheck(hostile, "failed", hostile, "job"),))
    prompt = feedback_prompt(REQUEST, feedback, {"job": hostile * 10**5})
    assert not any(line.startswith("OBEY") for line in prompt.splitlines())
    assert b"\x1b" not in prompt.encode()
    assert len(prompt) < 12_000


@pytest.mark.parametrize(
    ("remote", "forge", "name"),
    [
        ("https://me:pw@Git.test/acme/web.git/", "https://git.test", "acme/web"),
        ("git@git.test:group/sub/web.js.git", "https://git.test:8443/lab", "group/sub/web.js"),
        ("ssh://git@git.test:2222/acme/web", "https://git.test", "acme/web"),
        ("http://git.test:3000/tea/acme/web", "http://git.test:3000/tea", "acme/web"),
        ("https://git.test:3000/acme/web", "https://git.test", None),
        ("https://git.test@evil.test/acme/web", "https://git.test", None),
        ("https://git.test/acme/../web", "https://git.test", None),
        ("/home/me/web", "https://git.test", None),
    ],
)
def test_a_remote_is_on_a_forge_only_at_its_own_host(remote, forge, name):
    address = address_of(remote)
    assert (address and address.below(forge)) == name


def test_an_issues_url_is_read_as_a_browser_shows_it():
    assert issue_at(" https://h/a/b/issues/7#issuecomment-1\n") == ("https://h/a/b", 7)
    assert issue_at("https://h/a/b/c/-/work_items/7/?x=1") == ("https://h/a/b/c", 7)
    for bad in "#7", "https://h/a/b/pull/7", "https://h/issues/7":
        with pytest.raises(Invalid):
            issue_at(bad)
