"""What recording the files at each turn's boundary costs."""

import itertools
import time

from benchmarks.checkout import large_repository
from benchmarks.harness import interleaved, ratio
from mjolnir.worker.checkout.history.recording import record
from tests.support.repositories import git
from tests.support.sessions import scripted_profile, start_session

# Its conversation is kept outside the worker's directory, as Claude's and Codex's are.
PROFILE = "housed"


def run(bench):
    daemon, scratch = bench.daemon, bench.project.parent
    daemon.configure(f'{scripted_profile(PROFILE)}home = "{scratch}"\n')
    (plain := scratch / "plain").mkdir()
    large = large_repository(scratch / "large")
    # A directory without Git is not recorded.
    sessions = [
        start_session(daemon, each, profile_id=PROFILE) for each in (plain, bench.project, large)
    ]
    turns = [bench.kept_alive(each).prompt_with_wait for each in sessions]

    unrecorded, small = interleaved(300, *(_turn(each, "say: hello") for each in turns[:2]))
    yield ratio("an instant turn that changes nothing", small, unrecorded, at_most=1.1)
    unrecorded, big = interleaved(10, *(_turn(each, "count: 1 1000") for each in turns[::2]))
    yield ratio("a turn of a second that changes nothing, in 20,000 files", big, unrecorded, 1.1)

    repository = {
        "id": "large",
        "path": str(large),
        "destination": "",
        "primary": True,
        "submodules": {},
    }
    checkout = {"managed": True, "repositories": [repository]}
    request = {"directory": str(scratch / "history"), "checkout": checkout, "with_home": False}
    request["unchanged"] = {}
    last, numbers = record({**request, "since": None}, {})["files"], itertools.count()
    # Git reads every file that is as young as the index.
    time.sleep(1)

    def record_a_change():
        nonlocal last
        (large / "0/0.txt").write_text(f"{next(numbers)}\n")
        recorded = record({**request, "since": last}, {})
        assert recorded["changed"]["paths"] == ["0/0.txt"]
        last = recorded["files"]

    status, recording = interleaved(30, lambda: git(large, "status"), record_a_change)
    yield ratio("the record of a one-file change, in 20,000 files", recording, status, at_most=2)


def _turn(send, prompt):
    return lambda: send(prompt)
