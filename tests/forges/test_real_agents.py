"""A backlog of five, done by the real Claude Code and Codex and merged on a real Gitea."""

import json
import time

import pytest

from tests.sessions.test_real_agents import UNCONSTRAINED, daemon_with, mj
from tests.support.daemon import wait_until
from tests.support.repositories import git

pytestmark = pytest.mark.agents

SETTINGS = "[tasks]\nconcurrency = 2\n[pull_requests]\ninterval_seconds = 1\n"
# The scripted model reads its directives from the prompt, and the last task needs the first.
WORK = {
    "one": "echo 1 > one",
    "two": "echo 2 > two",
    "three": "echo 3 > three",
    "four": "echo 4 > four",
    "five": "cp one five",
}


@pytest.mark.timeout(1200)
def test_five_tasks_of_claude_and_codex_are_each_merged_once(gitea, tmp_path):
    gitea.new_repository()
    git(tmp_path, "clone", "-q", str(gitea.bare), "project")
    git(project := tmp_path / "project", "remote", "set-url", "origin", gitea.remote)
    forge = gitea.toml.replace('{ from_env = "TEA" }', json.dumps(gitea.token))
    with daemon_with(tmp_path, "claude", "codex", toml=UNCONSTRAINED + SETTINGS + forge) as daemon:
        ids, reviewed = [], set()
        for number, (name, command) in enumerate(WORK.items()):
            options = ["--profile", ("claude", "codex")[number % 2], "--then", "merge"]
            options += [
                "--check",
                f"test -s {name}",
                *(["--after", ids[0]] if name == "five" else []),
            ]
            ids.append(
                mj(
                    daemon, "task", "add", f"Add {name}\nrun: {command}", *options, cwd=project
                ).strip()
            )

        def review_until_done():
            for pull in daemon.call("GET", "/pull-requests")["pull_requests"]:
                if pull["state"] == "checking" and pull["commit"] not in reviewed:
                    reviewed.add(pull["commit"])
                    gitea.check(pull["commit"], "unit", "success")
                    if pull["number"] == 1:
                        gitea.remark(1, "colleague", "Is this all?")
                    gitea.remark(pull["number"], "colleague", verdict="approve")
            tasks = daemon.call("GET", "/tasks")["tasks"]
            assert not any(each["state"] == "failed" for each in tasks), tasks
            return all(each["state"] == "done" for each in tasks)

        wait_until(lambda: time.sleep(0.5) or review_until_done(), "the backlog", timeout=1000)
        pulls = daemon.call("GET", "/pull-requests")["pull_requests"]
        assert sorted((each["number"], each["state"], each["rounds"]) for each in pulls) == [
            (number, "merged", int(number == 1)) for number in range(1, 6)
        ]
        assert [git(gitea.bare, "show", f"main:{name}") for name in WORK] == list("12341")
        assert git(gitea.bare, "rev-list", "--count", "--merges", "main") == "5"
        rows = daemon.call("GET", "/cost/landed")["rows"]
        assert {row["profile_id"]: row["landed"] for row in rows} == {"claude": 3, "codex": 2}
