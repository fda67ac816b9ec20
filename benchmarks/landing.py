"""Landing 20 overlapping changes under random kills, and one change to pallets/click.

The second part downloads click from PyPI.
"""

import itertools
import random
import shlex
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from benchmarks.harness import Figure, interleaved, ratio
from benchmarks.ready import click_repository
from tests.support.landing import ENDED, commit, land, queue
from tests.support.processes import local_jobs
from tests.support.repositories import git, write
from tests.support.sessions import scripted_profile, start_session

SESSIONS = 20
SEED = 1
# A change that adds `rival-N-a` passes alone, and fails beside one that adds `rival-N-b`.
CHECK = (
    'for a in rival-*-a; do test ! -e "$a" -o ! -e "${a%a}b" || exit 1; done; ! grep "^<<<" list'
)
# The agent keeps both sides of a conflict, and cannot mend a red check.
FIX = "always=run: sed -i '/^[<=>]/d' list"


def run(bench):
    yield from _under_kills(bench.daemon, bench.project)
    yield _against_by_hand(bench.daemon, click_repository(bench.project.with_name("click")))


def _under_kills(daemon, project):
    daemon.configure(scripted_profile("fixer", FIX))
    commit(project, "A list", list="")
    start, sessions = git(project, "rev-parse", "HEAD"), []
    for number in range(SESSIONS):
        sessions.append(
            start_session(daemon, project, profile_id="fixer", title=f"Change {number}")
        )
        write(sessions[-1].directory, _change(number))
    directories = [each.directory for each in sessions]
    landings, kills = _land_with_kills(daemon, queue(sessions, CHECK, rounds=8))

    pointed_to = git(project, "reflog", "--format=%H", "main").split()
    red = sum(not _passes(project, each) for each in pointed_to[: pointed_to.index(start)])
    listed, twice, lost = (project / "list").read_text().split(), 0, 0
    for number, (landing, directory) in enumerate(zip(landings, directories, strict=True)):
        added = git(project, "log", "--diff-filter=A", "--format=%H", "--", f"own-{number}").split()
        twice += len(added) > 1 or listed.count(f"line-{number}") > 1
        holder = project if landing["state"] == "landed" else directory
        is_whole = all(
            text in (holder / name).read_text() if (holder / name).exists() else False
            for name, text in _change(number).items()
        )
        lost += not is_whole or (landing["state"] != "landed" and bool(added))
    landed = sum(each["state"] == "landed" for each in landings)
    yield Figure("changes landed", landed, "", None, f"of {SESSIONS}, under {kills} kills")
    yield Figure("commits of the branch that fail", red, "", 0, "")
    yield Figure("changes landed twice", twice, "", 0, "")
    yield Figure("changes lost or misreported", lost, "", 0, "")


def _change(number):
    files = {f"own-{number}": f"{number}\n"}
    if number % 4 == 0:
        files["list"] = f"line-{number}\n"
    if number % 4 in (1, 2) and number < 12:
        files[f"rival-{number // 4}-{'ab'[number % 4 - 1]}"] = "rival\n"
    return files


def _land_with_kills(daemon, ids):
    """The daemon, one of its jobs or both die, a few seconds apart."""
    chance, path = random.Random(SEED), "/landings?" + "&".join(f"landing_id={i}" for i in ids)
    for kills in itertools.count():
        time.sleep(chance.uniform(1, 6))
        landings = daemon.call("GET", path)["landings"]
        if all(each["state"] in ENDED for each in landings):
            return landings, kills
        jobs, victims = local_jobs(daemon), chance.choice(["daemon", "job", "both"])
        if victims != "job":
            daemon.kill()
        for job in jobs[:1] if victims != "daemon" else ():
            with suppress(psutil.Error):
                job.kill()
        if victims != "job":
            daemon.start()
    raise AssertionError


def _passes(project, revision):
    tree = project.with_name(f"at-{revision}")
    git(project, "worktree", "add", "--quiet", "--detach", tree, revision)
    return subprocess.run(CHECK, shell=True, cwd=tree, capture_output=True).returncode == 0


def _against_by_hand(daemon, project):
    tests = f"PYTHONPATH=src {shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider tests"
    # Some of its tests need a pager or an installed package, so any ordinary end counts.
    check, numbers = f"{tests}; test $? -le 1", itertools.count()
    session, hand = start_session(daemon, project), project.with_name("by-hand")
    git(project, "worktree", "add", "--quiet", "-b", "work", hand)

    def by_mjolnir():
        write(session.directory, {f"docs/new-{next(numbers)}.md": "new\n"})
        [landing] = land([session], check, rounds=0)
        assert landing["state"] == "landed", landing

    def by_hand():
        write(hand, {f"docs/new-{(number := next(numbers))}.md": "new\n"})
        git(hand, "add", "--all")
        git(hand, "commit", "--quiet", "--message", "New")
        git(hand, "rebase", "--quiet", "main")
        git(hand, "worktree", "add", "--quiet", "--detach", tree := f"{hand}-{number}")
        subprocess.run(check, shell=True, cwd=tree, env=daemon.env, capture_output=True, check=True)
        git(hand, "worktree", "remove", "--force", tree)
        git(project, "merge", "--quiet", "--ff-only", "work")

    baseline, landed = interleaved(5, by_hand, by_mjolnir)
    return ratio("a landing on click", landed, baseline, at_most=1.3)
