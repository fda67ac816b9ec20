"""Real Git and gh in a session that holds no token, against the stand-in over HTTPS."""

import shutil

import pytest

from mjolnir.github.repositories import GitHubRepository
from mjolnir.github.scope import check_git, check_graphql, check_rest
from mjolnir.model.errors import Refusal
from tests.support.daemon import Daemon
from tests.support.github import PERSONAL_TOKEN, serving
from tests.support.processes import kill_under
from tests.support.repositories import git, make_repository
from tests.support.running_targets import station_of
from tests.support.sessions import start_session

OWN = [GitHubRepository("acme", "web")]
CONFIG = """
[github.watch]
api_base = "{github.api}"

[bundles.web]
primary_repo = "web"
repositories = [{{ id = "web", github = "{github.url}/acme/web.git", destination = "web" }}]
"""


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    directory = tmp_path_factory.mktemp("github")
    source = make_repository(directory / "source")
    for name in "web", "web-secrets":
        git(directory, "clone", "-q", "--bare", str(source), f"acme/{name}.git")
    with serving(directory) as github:
        yield github


@pytest.fixture(scope="module", params=["openssh", pytest.param("sandbox", marks=pytest.mark.slow)])
def session(request, tmp_path_factory, github):
    root = tmp_path_factory.mktemp("broker")
    (root / "station").mkdir()
    with station_of(request.param, root / "station") as station:
        daemon = Daemon(root / "daemon", CONFIG.format(github=github) + station.toml)
        daemon.env |= dict.fromkeys(["SSL_CERT_FILE", "GIT_SSL_CAINFO"], str(github.root_file))
        # The first is for github.com, and this host would refuse it.
        daemon.env |= {"GH_TOKEN": "ghp_hosted", "GH_ENTERPRISE_TOKEN": PERSONAL_TOKEN}
        with daemon:
            yield start_session(
                daemon, bundle_id="web", target_id=request.param, no_github_events=True
            )
            assert "Traceback" not in daemon.log, daemon.log
        kill_under(root / "station")


def test_git_reaches_the_sessions_repository_and_no_other_and_gets_no_token(session, github):
    branch = f"own-{session.id[:8]}"
    said = session.answer(
        "run: head -c 5000000 /dev/urandom > large && git add large && "
        "git -c user.name=A -c user.email=a@example.invalid commit -qm Work && "
        f"PATH=/usr/bin:/bin git push -q origin HEAD:refs/heads/{branch} 2>&1 && "
        f"git clone -qb {branch} {github.url}/acme/web copy 2>&1 && cmp large copy/large; echo $?"
    )
    assert said == "0\n"
    assert git(github.repositories / "acme/web.git", "log", "-1", "--format=%s", branch) == "Work"
    other = f"{github.url}/acme/web-secrets.git"
    said = session.answer(
        "run: export GIT_TERMINAL_PROMPT=0; exec 2>&1; env; $MJ_TOOL mj-github token; "
        f"git ls-remote {other}; echo status $?"
    )
    assert (PERSONAL_TOKEN in said, said.split()[-1]) == (False, "128")


@pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
def test_gh_opens_a_pull_request_there_and_nowhere_else(session, github):
    host = github.url.removeprefix("https://")
    said = session.answer(f"run: gh pr create -R {host}/acme/web -H fix -t Title -b Text 2>&1")
    assert "/acme/web/pull/" in said
    assert "Title" in session.answer("run: gh api repos/acme/web/issues --jq '.[].title' 2>&1")
    opened = len(github.listings["issues"])
    mutation = "mutation($input: X!) { createPullRequest(input: $input) { clientMutationId } }"
    asked = f'{{"query": "{mutation}", "variables": {{"input": {{"repositoryId": "acme/x"}}}}}}'
    for words in "gh api repos/acme/tools/issues", f"echo '{asked}' | gh api graphql --input -":
        assert "only the code, issues" in session.answer(f"run: {words} 2>&1")
    assert len(github.listings["issues"]) == opened


@pytest.mark.parametrize(
    ("check", "method", "path"),
    [
        (check_git, "POST", "/acme/web-secrets.git/git-upload-pack"),
        (check_git, "GET", "/acme/web.git/../tools.git/info/refs?service=git-upload-pack"),
        (check_rest, "GET", "/user/repos"),
        (check_rest, "GET", "/repos/acme/web/issues/%2e%2e/%2e%2e/tools"),
        (check_rest, "GET", "/repos/acme/web/compare/main...other:main"),
        (check_rest, "DELETE", "/repos/acme/web"),
        (check_rest, "POST", "/repos/acme/web/keys"),
    ],
)
def test_a_path_that_leaves_the_repositorys_work_is_refused(check, method, path):
    with pytest.raises(Refusal):
        check(method, path, OWN)


WEB = 'repository(owner: "acme", name: "web")'


@pytest.mark.parametrize(
    "query",
    [
        '{ repository: repository(owner: "acme", name: "tools") { id } }',
        'query($n: String = "tools") { repository(owner: "acme", name: $n) { id } }',
        "{ viewer { repositories { nodes { name } } } }",
        f'{{ {WEB} {{ owner {{ repository(name: "tools") {{ id }} }} }} }}',
        f"fragment f on R {{ issues {{ totalCount }} }} {{ {WEB} {{ parent {{ ...f }} }} }}",
        f"fragment f on R {{ ...f ...f }} {{ {WEB} {{ ...f }} }}",
        f"{{ {WEB} {{ tempCloneToken }} }}",
        f"query a {{ {WEB} {{ id }} }} query b {{ viewer {{ login }} }}",
        'mutation { deleteRef(input: {refId: "1"}) { clientMutationId } }',
        "{" * 2000,
    ],
    ids=lambda query: query[:50],
)
def test_a_query_that_leaves_the_repository_is_refused(query):
    with pytest.raises(Refusal):
        check_graphql(query, {}, OWN)
