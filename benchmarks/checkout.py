"""Creating, diffing and checkpointing a session on a repository of 20,000 files."""

import itertools
from contextlib import closing

from benchmarks.harness import Figure, interleaved, ratio
from benchmarks.stdio import StdioAgent
from tests.support.repositories import git, make_repository, write
from tests.support.sessions import start_session

FILES = 20_000
CHANGE_BYTES = 100_000
CHANGE = f"run: echo more >> 0/0.txt && head -c {CHANGE_BYTES} /dev/urandom > new.bin"


def run(bench):
    project = large_repository(bench.project.with_name("large"))
    clones = (project.with_name(f"clone-{number}") for number in itertools.count())

    def by_hand():
        clone = next(clones)
        git(project, "worktree", "add", "--quiet", "--detach", clone)
        with closing(StdioAgent(clone, bench.daemon.env)):
            pass

    baseline, created = interleaved(7, by_hand, lambda: start_session(bench.daemon, project))
    yield ratio("create", created, baseline, at_most=1.1)

    session = start_session(bench.daemon, project, prompt="run: echo a >> 0/1.txt; echo b > b.txt")
    directory = session.directory
    # Now, or an automatic one would fall among the rounds.
    session.post("/checkpoint")

    def status_and_diff():
        git(directory, "status")
        git(directory, "diff")

    def diff():
        assert b"b.txt" in session.request("GET", "/diff").body

    baseline, diffs = interleaved(30, status_and_diff, diff)
    yield ratio("diff", diffs, baseline, at_most=2)

    session.answer(CHANGE)
    size = session.post("/checkpoint")["bytes"]
    detail = f"{size} bytes / {CHANGE_BYTES} bytes"
    yield Figure("a checkpoint against its change", size / CHANGE_BYTES, "x", 1.1, detail)

    def checkpoint():
        write(directory, {"0/2.txt": f"{next(numbers)}\n"})
        session.post("/checkpoint")

    numbers = itertools.count()
    baseline, checkpoints = interleaved(7, lambda: git(directory, "status"), checkpoint)
    yield ratio("a checkpoint of a one-file change", checkpoints, baseline, at_most=2)


def large_repository(path):
    make_repository(path)
    write(path, {f"{n // 100}/{n % 100}.txt": f"line of file {n}\n" * 60 for n in range(FILES)})
    git(path, "add", ".")
    git(path, "commit", "--quiet", "--message", "Many files")
    git(path, "gc", "--quiet")
    return path
