import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.forges import GitHubPulls, GitLabPulls
from tests.support.gitea import running_gitea
from tests.support.github import serving
from tests.support.repositories import git, make_repository
from tests.support.sessions import scripted_profile, start_session

# Each turn adds a line to `tries`, and settles any conflict in it.
FIXER = "always=run: echo x >> tries; sed -i '/^[<=>|]/d' tries"
SETTINGS = """
[pull_requests]
interval_seconds = 1
checks_start_seconds = 600

[notify]
command = ["sh", "-c", {append}]
"""


@dataclass
class World:
    """A forge, the person's clone of its repository, and a daemon that has a login there."""

    forge: object
    project: Path
    daemon: Daemon

    def configure(self, more="", **limits):
        append = json.dumps(f"cat >> {self.daemon.root / 'notices'}")
        text = SETTINGS.format(append=append)
        for name, value in limits.items():
            text = text.replace(f"{name} = 600", f"{name} = {value}")
        profiles = scripted_profile("fixer", FIXER)
        self.daemon.configure("\n".join([text, self.forge.toml, profiles, more]))

    def session(self, title="Count the tries"):
        return start_session(self.daemon, self.project, profile_id="fixer", prompt=title)

    def mj(self, *arguments):
        return self.daemon.mj(*arguments, cwd=self.project, timeout=120)

    def until(self, session, state, reason="", rounds=None):
        def reached():
            path = f"/pull-requests?session_id={session.id}"
            found = self.daemon.call("GET", path)["pull_requests"]
            self.last = pull = found[-1] if found else {"state": None}
            is_it = pull["state"] == state and reason in pull.get("reason", "")
            assert is_it or not pull.get("ended_at_ms"), pull
            return is_it and rounds in (None, pull["rounds"]) and pull

        try:
            return wait_until(reached, f"the pull request to be {state}", timeout=60)
        except AssertionError as error:
            raise AssertionError(f"{error}: {self.last}") from None

    def until_notified(self, text):
        file = self.daemon.root / "notices"
        wait_until(lambda: file.exists() and text in file.read_text(), f"a notice of {text!r}")

    def push_as_colleague(self, branch, **files):
        clone = self.project.parent / f"colleague-{len(list(self.project.parent.iterdir()))}"
        remote = self.forge.remote.replace("://", f"://x:{self.forge.token}@")
        trusting = "-c", f"http.sslCAInfo={getattr(self.forge, 'root_file', '')}"
        git(self.project.parent, "clone", "-q", "-b", branch, str(self.forge.bare), clone.name)
        for name, text in files.items():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            (clone / name).write_text(text)
        git(clone, "add", "--all")
        git(clone, "commit", "-qm", "A colleague's")
        git(clone, *trusting, "push", "-q", remote, branch)
        return git(clone, "rev-parse", "HEAD")


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        yield gitea


@pytest.fixture
def world(request, tmp_path):
    """On Gitea, unless the test is parametrized with another."""
    with ExitStack() as stack:
        daemon = Daemon(tmp_path / "daemon")
        if kind := {"github": GitHubPulls, "gitlab": GitLabPulls}.get(getattr(request, "param", 0)):
            seed = make_repository(tmp_path / "seed")
            git(tmp_path, "clone", "-q", "--bare", str(seed), "acme/web.git")
            forge = stack.enter_context(serving(tmp_path, kind))
            daemon.env |= dict.fromkeys(["SSL_CERT_FILE", "GIT_SSL_CAINFO"], str(forge.root_file))
        else:
            (forge := request.getfixturevalue("gitea")).new_repository()
        git(tmp_path, "clone", "-q", str(forge.bare), "project")
        git(tmp_path / "project", "remote", "set-url", "origin", forge.remote)
        daemon.env |= forge.variables
        world = World(forge, tmp_path / "project", daemon)
        world.configure()
        with daemon:
            yield world
            assert "Traceback" not in daemon.log, daemon.log
