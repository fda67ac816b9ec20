"""A short soak passes, and its records fail the checker once a fault is planted in them."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak.__main__ import CANNOT_RUN_HERE
from tests.soak.checker import CHECKS, Evidence, findings, summary

SHORT = (
    "--sessions=1 --targets=local --faults=0 --aims=4 --kinds kill_agent jump_clock "
    "--activities rewind landing task turn"
)


class Records:
    """`name` is the last prompt to succeed, which came after the last fault."""

    def __init__(self, directory):
        self.soak, self.agents = (
            [json.loads(line) for line in (directory / name).read_text().splitlines()]
            for name in ("soak.jsonl", "agents.jsonl")
        )
        self.log = (directory / "daemon.log").read_text()
        self.passed = (directory / "passed").read_text().split()
        self.name = [each for each in self.all("told") if each["outcome"] == "finished"][-1]["name"]

    @property
    def evidence(self):
        return Evidence(self.soak, self.agents, self.log, self.passed)

    def all(self, what):
        return [note for note in (*self.soak, *self.agents) if note["what"] == what]

    def last(self, what):
        return self.all(what)[-1]

    def of_prompt(self, what):
        return next(note for note in self.all(what) if note["name"] == self.name)

    def events_of_prompt(self, kind):
        return [
            note
            for note in (*self.all("event"), *self.all("replayed"))
            if note["event"]["type"] == kind
            and note["event"]["data"]["turn"]["command_id"] == self.name
        ]


def never_heard(records):
    records.agents = [note for note in records.agents if note["name"] != records.name]


def never_ended(records):
    records.soak.remove(records.of_prompt("told"))


def heard_twice(records):
    records.agents.append(records.of_prompt("heard"))


def accepted_as_two_turns(records):
    records.soak.append(records.of_prompt("accepted") | {"turn_id": 0})


def heard_first(records):
    records.agents.sort(key=lambda note: note["name"] != records.name)


def failure_called_success(records):
    records.of_prompt("answered")["ending"] = "refusal"


def unanswered_called_success(records):
    records.agents.remove(records.of_prompt("answered"))


def success_called_cancelled(records):
    records.of_prompt("told")["outcome"] = "cancelled"


def answer_cut_short(records):
    records.of_prompt("answered")["said"] += "and more"


def event_disagrees(records):
    for note in records.events_of_prompt("turn_ended"):
        note["event"]["data"]["turn"]["outcome"]["kind"] = "failed"


def event_missed(records):
    records.soak.remove(records.all("event")[3])


def event_repeated(records):
    records.soak.append(records.last("event"))


def event_changed_in_the_store(records):
    records.last("replayed")["event"]["type"] = "another"


def turn_without_an_ending(records):
    for note in records.events_of_prompt("turn_ended"):
        note["event"] |= {"type": "another", "data": {}}


def file_changed(records):
    records.of_prompt("found")["state"]["README.md"] = "644 other"


def file_lost(records):
    del records.of_prompt("found")["state"]["README.md"]


def rewind_half_done(records):
    before = records.last("rewound")["before"]
    found = [each for each in records.all("found") if each["name"] == before]
    after = records.all("found")[records.all("found").index(found[0]) + 1]
    left = next(each for each in records.all("left") if each["name"] == before)
    after["state"] = found[0]["state"] | {"(conversation)": left["state"]["(conversation)"]}


def landed_unchecked(records):
    records.passed.clear()


def landed_but_called_failed(records):
    records.last("landing")["state"] = "failed"


def landed_without_the_work(records):
    records.last("landing")["files"].clear()


def task_started_twice(records):
    name = records.last("task")["name"]
    records.agents.append(records.last("heard") | {"name": name, "session": "another"})


def task_done_unanswered(records):
    name = records.last("task")["name"]
    records.agents = [note for note in records.agents if note["name"] != name]


def second_worker(records):
    commands = records.all("census")[0]["commands"]
    commands.append(next(each for each in commands if each[-1] == "serve"))


def process_outlives_everything(records):
    records.last("census")["commands"].append(["sleep", "86400"])


def checkout_left(records):
    records.last("finished")["leftovers"].append("checkouts/old")


def memory_grows(records):
    rest = records.last("rest")
    records.soak += [rest, rest | {"bytes": rest["bytes"] * 1.2}]


def descriptors_grow(records):
    rest = records.last("rest")
    records.soak += [rest, rest | {"descriptors": rest["descriptors"] + 9}]


def run_cut_short(records):
    records.soak.remove(records.last("finished"))


def exception_logged(records):
    records.log += "It failed\n\tTraceback (most recent call last):\n"


PLANTS = {
    "prompts_lost": [never_heard, never_ended],
    "prompts_run_twice": [heard_twice, accepted_as_two_turns],
    "prompts_out_of_order": [heard_first],
    "wrong_outcomes": [
        failure_called_success,
        unanswered_called_success,
        success_called_cancelled,
        answer_cut_short,
        event_disagrees,
    ],
    "gaps_in_events": [
        event_missed,
        event_repeated,
        event_changed_in_the_store,
        turn_without_an_ending,
    ],
    "changed_files": [file_changed, file_lost, rewind_half_done],
    "wrong_landings": [landed_unchecked, landed_but_called_failed, landed_without_the_work],
    "wrong_tasks": [task_started_twice, task_done_unanswered],
    "leaked_processes": [second_worker, process_outlives_everything],
    "leftovers": [checkout_left],
    "growth": [memory_grows, descriptors_grow],
    "hangs": [run_cut_short],
    "tracebacks": [exception_logged],
}


# One test, so that a run on several processes does not repeat the soak in each.
@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_short_soak_finds_nothing_until_a_fault_is_planted(tmp_path):
    command = [sys.executable, "-m", "tests.soak", *SHORT.split(), "--scratch", tmp_path / "soak"]
    ended = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    if ended.returncode == CANNOT_RUN_HERE:
        pytest.skip(f"the soak cannot run here: {ended.stderr}")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    records = Records(tmp_path / "soak" / "records")
    assert summary(records.evidence)["hits inside"].keys() >= {"rewind", "landing", "turn"}
    late = copy.deepcopy(records)
    for fault in late.all("fault"):
        fault["began"] = late.last("finished")["at"]
    assert not late.evidence.hits

    for check in (each.__name__ for each in CHECKS):
        for plant in PLANTS[check]:
            planted = copy.deepcopy(records)
            plant(planted)
            assert findings(planted.evidence)[check], f"{check} missed {plant.__name__}"
