"""200 tasks with dependencies under random kills, and what 10,000 queued ones cost while idle."""

import random
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.harness import Figure
from tests.support.repositories import git
from tests.support.sessions import workspace_of

TASKS, QUEUED, SEED = 200, 10_000, 1
IDLE_SECONDS = 30


def run(bench):
    daemon, project = bench.daemon, bench.project
    usual = {"project_directory": str(project), "profile_ids": ["scripted"]}
    usual["workspace_id"] = workspace_of(daemon)
    yield from _under_kills(daemon, project, usual)
    yield from _idle(daemon, usual)


def _under_kills(daemon, project, usual):
    """The agents count their own starts in a file, and Git counts the landings."""
    chance, log, ids = random.Random(SEED), project.with_name("starts"), []
    daemon.call("PATCH", "/tasks", {"paused": True})
    for number in range(TASKS):
        earlier = chance.sample(range(number), min(number, chance.randrange(3)))
        needs = " ".join(f"-a -e done-{each}" for each in earlier)
        work = f"run: test 1 {needs} && touch done-{number}; echo {number} >> {log}"
        body = {"text": work, "check": f"test -e done-{number}", "then": "land", "rounds": 0}
        body["after"] = [ids[each] for each in earlier]
        ids.append(daemon.call("POST", "/tasks", {**usual, **body})["task_id"])
    daemon.call("PATCH", "/tasks", {"paused": False})
    kills = 0
    while _is_busy(tasks := daemon.call("GET", "/tasks")["tasks"]):
        time.sleep(chance.uniform(2, 12))
        _kill_something(daemon, chance)
        kills += 1

    starts = Counter(log.read_text().split())
    added = Counter(git(project, "log", "--format=", "--name-only", "--diff-filter=A").split())
    states = Counter(each["state"] for each in tasks)
    is_done = [each["state"] == "done" for each in tasks]
    wrong = sum(added[f"done-{number}"] != is_done[number] for number in range(TASKS))
    sessions = len(daemon.call("GET", "/sessions")["sessions"])
    unexplained = sum(not each.get("reason") for each in tasks)
    yield Figure("tasks done", states["done"], "", None, f"{dict(states)}, under {kills} kills")
    yield Figure("tasks started twice", sum(n > 1 for n in starts.values()), "", 0, "")
    yield Figure("sessions beyond one for each", sessions - TASKS + states["queued"], "", 0, "")
    yield Figure("landed other than as reported", wrong, "", 0, "")
    yield Figure("tasks with no explanation", unexplained, "", 0, "")


def _is_busy(tasks):
    blocked = {each["task_id"] for each in tasks if each["state"] == "failed"}
    for each in tasks:
        blocked.update([each["task_id"]] if blocked.intersection(each["after"]) else [])
    return any(each["state"] != "done" and each["task_id"] not in blocked for each in tasks)


def _kill_something(daemon, chance):
    if chance.random() < 0.5:
        daemon.kill()
        daemon.start()
    elif locks := sorted(daemon.data_dir.glob("workers/*/worker.lock")):
        with suppress(OSError, ValueError, psutil.Error):
            worker = psutil.Process(int(chance.choice(locks).read_text()))
            if str(daemon.data_dir) in " ".join(worker.cmdline()):
                worker.kill()


def _idle(daemon, usual):
    process = psutil.Process(daemon.pid)

    def seconds_used():
        time.sleep(15)
        before = sum(process.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        return sum(process.cpu_times()[:2]) - before

    without = seconds_used()
    items = [f"Task {number}" for number in range(QUEUED)]
    daemon.call("POST", "/tasks", {**usual, "items": items, "at": "2099-01-01 00:00"}, timeout=120)
    more = max(seconds_used() - without, 0) / IDLE_SECONDS * 100
    yield Figure("10,000 queued, idle", more, "%", 0.1, "of a core, beyond what it used without")
