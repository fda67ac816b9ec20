"""Hold what the daemon said in a soak against what the agents themselves recorded.

    python tests/soak/checker.py RECORDS

It reads four files, and imports only the standard library.
"""

import json
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path

# Between the second and the last rest of one daemon.
MEMORY_GROWTH = 1.1
MORE_DESCRIPTORS = 8

# The outcome that a wait owes to each way in which the agent can end a turn.
_OWED = {"success": "finished", "refusal": "error", "max_tokens": "error", "crash": "error"}
# What a wait says for each kind of outcome in an event. Any other is an error.
_WAITS = {"completed": "finished", "cancelled": "cancelled"}
# Nothing else may cost a turn: not the daemon's death, a cut link, a checkpoint or an export.
_CANCELLING = ("suspend", "move", "restart")
_KILLING = ("kill_worker", "kill_agent")
# A disk stays full, or a link frozen, for less than this.
_LONGEST_FAULT_SECONDS = 3


@dataclass
class Prompt:
    name: str
    session: str
    sent_at: float
    turn_ids: list[int] = field(default_factory=list)
    told: dict | None = None
    heard: list[dict] = field(default_factory=list)
    answer: dict | None = None
    starts: list[dict] = field(default_factory=list)
    ends: list[dict] = field(default_factory=list)
    is_excused: bool = False

    @property
    def outcome(self) -> str | None:
        return self.told and self.told["outcome"]

    @property
    def owed(self) -> str | None:
        return self.answer and _OWED.get(self.answer["ending"])

    def __str__(self) -> str:
        told = self.told and (self.outcome, self.told["message"])
        return f"{self.name} of {self.session}: {told}"


@dataclass
class Disturbance:
    """Something done to one session, which may cost it one turn."""

    outcome: str
    began: float
    ended: float
    is_spent: bool = False


class Evidence:
    def __init__(self, soak: list[dict], agents: list[dict], log: str, passed: list[str]) -> None:
        """`passed` has each commit on which a landing's check ran and passed."""
        self.log, self.passed = log, passed
        self.timeline = sorted((*soak, *agents), key=lambda note: note["at"])
        self.notes = defaultdict(list)
        for note in (*soak, *agents):
            self.notes[note["what"]].append(note)
        self.prompts = {n["name"]: Prompt(n["name"], n["session"], n["at"]) for n in self["sent"]}
        for note in self["accepted"]:
            self.prompts[note["name"]].turn_ids.append(note["turn_id"])
        for note in self["told"]:
            self.prompts[note["name"]].told = note
        # These hold the prompts of tasks too.
        self.heard, self.answers = defaultdict(list), defaultdict(list)
        for note in self["heard"]:
            self.heard[note["name"]].append(note)
        for note in self["answered"]:
            self.answers[note["name"]].append(note)
        for name, prompt in self.prompts.items():
            prompt.heard, prompt.answer = self.heard[name], (self.answers[name] or [None])[-1]
        activities = {note["name"]: note for note in self["activity"]}
        self.hits = [n for n in self["fault"] if self._is_inside(n, activities.get(n["name"]))]
        for event in (note["event"] for note in self["event"]):
            turn = event["data"].get("turn", {})
            if prompt := self.prompts.get(turn.get("command_id")):
                (prompt.starts if event["type"] == "turn_started" else prompt.ends).append(turn)
        self._excuse()

    @classmethod
    def read(cls, directory: Path) -> "Evidence":
        def lines(name: str) -> list[dict]:
            # In a run that goes on, the last may not be whole yet.
            return [json.loads(line) for line in (directory / name).read_text().split("\n")[:-1]]

        log = (directory / "daemon.log").read_text()
        passed = (directory / "passed").read_text().split()
        return cls(lines("soak.jsonl"), lines("agents.jsonl"), log, passed)

    def __getitem__(self, what: str) -> list[dict]:
        return self.notes[what]

    def _is_inside(self, fault: dict, activity: dict | None) -> bool:
        """A fault is noted only if it took effect. It has hit if what it aimed at was going on."""
        at = fault["began"]
        if not (activity and activity["began"] < at < activity["at"]):
            return False
        if fault["activity"] == "turn":
            prompt = self.prompts[fault["prompt"]]
            ends = filter(None, (prompt.answer, prompt.told))
            return prompt.heard[0]["at"] < at and all(at < each["at"] for each in ends)
        # A task has started once its agent has heard it.
        return all(at < each["at"] for each in self.heard[fault["name"]])

    def _excuse(self) -> None:
        """Find a cause for each turn that did not end as the agent ended it."""
        disturbances = defaultdict(list)
        for session, disturbance in self._disturbances():
            disturbances[session].append(disturbance)
        for prompt in self.prompts.values():
            if prompt.outcome in (None, "finished", prompt.owed):
                continue
            causes = [
                each
                for each in disturbances[prompt.session]
                if each.began <= prompt.told["at"] and prompt.sent_at <= each.ended
            ]
            if not prompt.starts:
                # An agent that cannot be started again takes the whole queue with it.
                reasons = [turn["outcome"].get("reason") for turn in prompt.ends]
                prompt.is_excused = bool(causes) and reasons == ["startup_failed"]
            elif causes := [c for c in causes if c.outcome == prompt.outcome and not c.is_spent]:
                prompt.is_excused = min(causes, key=lambda each: each.ended).is_spent = True

    def _disturbances(self) -> Iterator[tuple[str, Disturbance]]:
        for note in self["operated"]:
            if note["kind"] in _CANCELLING:
                yield note["session"], Disturbance("cancelled", note["began"], note["at"])
        for note in self["fault"]:
            if note["fault"] in _KILLING:
                yield note["session"], Disturbance("error", note["began"], self._recovered(note))
        for note in self["answered"]:
            if note["ending"] == "crash":
                # It has cost its own turn already.
                yield note["session"], Disturbance("error", note["at"], self._recovered(note), True)

    def _recovered(self, death: dict) -> float:
        """When the session's agent next finished a turn. It may have outlived its worker."""
        heard = (n for n in self["heard"] if n["session"] == death["session"])
        return next((n["at"] for n in heard if n["at"] > death["at"]), math.inf)


def prompts_lost(evidence: Evidence) -> Iterator[str]:
    for prompt in evidence.prompts.values():
        if prompt.turn_ids and not (prompt.told and (prompt.heard or prompt.is_excused)):
            yield str(prompt)


def prompts_run_twice(evidence: Evidence) -> Iterator[str]:
    for prompt in evidence.prompts.values():
        if len(prompt.heard) > 1 or len(set(prompt.turn_ids)) > 1:
            yield f"{prompt}, heard {len(prompt.heard)} times, as turns {prompt.turn_ids}"


def wrong_outcomes(evidence: Evidence) -> Iterator[str]:
    for prompt in evidence.prompts.values():
        if not (prompt.told and prompt.heard):
            continue
        published = {_WAITS.get(turn["outcome"]["kind"], "error") for turn in prompt.ends}
        if prompt.outcome != prompt.owed and not prompt.is_excused:
            yield f"{prompt}, but the agent recorded {prompt.answer}"
        elif prompt.outcome == "finished" and not _is_quoted(prompt):
            yield f"{prompt} with {prompt.told['final_message']!r}, not {prompt.answer['said']!r}"
        elif published - {prompt.outcome}:
            yield f"{prompt}, but its event says {published}"


def _is_quoted(prompt: Prompt) -> bool:
    return (prompt.told["final_message"] or "").strip() == prompt.answer["said"].strip()


def prompts_out_of_order(evidence: Evidence) -> Iterator[str]:
    latest: dict[str, Prompt] = {}
    for prompt in filter(None, (evidence.prompts.get(n["name"]) for n in evidence["heard"])):
        if prompt.sent_at < latest.get(prompt.session, prompt).sent_at:
            yield f"{prompt}, heard after {latest[prompt.session].name}"
        latest[prompt.session] = prompt


def gaps_in_events(evidence: Evidence) -> Iterator[str]:
    events = [note["event"] for note in evidence["event"]]
    for before, after in pairwise([0, *(each["seq"] for each in events)]):
        # A destroyed session leaves a gap. Any other shows against the replay below.
        if after <= before:
            yield f"event {after} came after {before}"
    stored = {note["event"]["seq"]: note["event"] for note in evidence["replayed"]}
    followed = {each["seq"]: each for each in events}
    # A task's session has been destroyed by then, and its events with it.
    kept = {None, *(each.session for each in evidence.prompts.values())}
    for seq in range(1, max(stored, default=0) + 1):
        is_erased = seq not in stored and followed.get(seq, {}).get("session_id") not in kept
        if stored.get(seq) != followed.get(seq) and not is_erased:
            yield f"event {seq} came as {followed.get(seq)}, and again as {stored.get(seq)}"
    for prompt in evidence.prompts.values():
        starts, ends = len(prompt.starts), len(prompt.ends)
        if prompt.told and (ends != 1 or not bool(prompt.heard) <= starts <= 1):
            yield f"{prompt} has {starts} turn_started and {ends} turn_ended"


def changed_files(evidence: Evidence) -> Iterator[str]:
    """Each turn finds the checkout, Git's state and the conversation as the last one left them.

    After a rewind it finds what the earlier turn found. One that failed leaves either, but whole.
    """
    # By session, each state that it may be in, with the names that may differ from that.
    possible: dict[str, list[tuple[dict, set]]] = {}
    found = {}
    for note in evidence.timeline:
        what, session = note["what"], note.get("session")
        if what == "found" and session in possible:
            now = note["state"]
            differences = [_differences(was, now, loose) for was, loose in possible[session]]
            yield from (f"at {note['name']}, {each}" for each in min(differences, key=len))
        if what in ("found", "left"):
            # A turn that was cut short never said what it left.
            possible[session] = [(note["state"], {*note.get("may_change", ())})]
            found.setdefault(note["name"], note["state"])
        elif what == "rewound":
            otherwise = [] if note["is_done"] else possible[session]
            possible[session] = [(found[note["before"]], set()), *otherwise]
        elif what == "landing":
            # It commits the work.
            possible[session] = [(was, {*loose, "(git)"}) for was, loose in possible[session]]


def _differences(was: dict, now: dict, loose: set) -> list[str]:
    paths = [path for path in sorted({*was, *now} - loose) if was.get(path) != now.get(path)]
    return [f"{path}: {was.get(path)} became {now.get(path)}" for path in paths]


def wrong_landings(evidence: Evidence) -> Iterator[str]:
    """The branch has moved just if that was said, to checked work that is all the session's."""
    left = {}
    for note in evidence.timeline:
        if note["what"] == "left":
            left[note["session"]] = note["state"]
        elif note["what"] == "landing":
            has_landed = note["state"] == "landed"
            yield from _wrong_branch(evidence, note, has_landed)
            if has_landed and note["commit"] != note["tip"]:
                yield f"{note['name']} landed as {note['commit']}, which is not the tip"
            if has_landed:
                was, now = _work(left[note["session"]]), _work(note["files"])
                yield from (f"{note['name']}, {each}" for each in _differences(was, now, set()))
            elif note["is_green"] and not _was_disturbed(evidence, note["name"]):
                yield f"{note['name']} was kept out with no fault: {note['reason']}"


def _work(files: dict) -> dict:
    """Without the permissions, of which Git keeps only one."""
    return {
        name: (value.startswith("7"), value.split()[-1])
        for name, value in files.items()
        if name.startswith("file-")
    }


def _wrong_branch(evidence: Evidence, note: dict, has_landed: bool) -> Iterator[str]:
    name, has_moved = note["name"], note["tip"] != note["before"]
    if has_moved != has_landed:
        yield f"{name} is {note['state']} ({note['reason']}), but the branch moved: {has_moved}"
    if has_moved and note["tip"] not in evidence.passed:
        yield f"{name} moved the branch to {note['tip']}, which passed no check"
    if note["dropped"] or note["uncommitted"]:
        yield f"{name} dropped {note['dropped']} and left {note['uncommitted']!r} uncommitted"


def _was_disturbed(evidence: Evidence, name: str) -> bool:
    activity = next(each for each in evidence["activity"] if each["name"] == name)
    return any(
        each["began"] < activity["at"] and activity["began"] < each["at"] + _LONGEST_FAULT_SECONDS
        for each in evidence["fault"]
    )


def wrong_tasks(evidence: Evidence) -> Iterator[str]:
    """A task has one session, and is done only if its agent succeeded and its work has landed."""
    for note in evidence["task"]:
        name, is_done = note["name"], note["state"] == "done"
        if others := {each["session"] for each in evidence.heard[name]} - {note["session_id"]}:
            yield f"{name} was also started in {others}"
        endings = [each["ending"] for each in evidence.answers[name]]
        if is_done and endings[-1:] != ["success"]:
            yield f"{name} is done, but its agent recorded {endings}"
        if not (is_done or _was_disturbed(evidence, name)):
            yield f"{name} failed with no fault: {note['reason']}"
        has_landed = is_done and note["then"] == "land"
        yield from _wrong_branch(evidence, note, has_landed)
        if has_landed and name not in note["files"]:
            yield f"{name} has landed without its file"


def excess(commands: list[list[str]], allowed: dict[str, int] | None) -> list[str]:
    """With no `allowed`, there should be no process at all."""
    if allowed is None:
        return [" ".join(command)[:200] for command in commands]
    found = Counter(map(_role, commands))
    return [f"one {role} too many" for role in allowed for _ in range(found[role] - allowed[role])]


def _role(command: list[str]) -> str | None:
    if not Path(command[0]).name.startswith("python"):
        return None
    if command[-1].endswith("witness.py"):
        return "agent"
    return "worker" if command[-1] == "serve" else "bridge" if "bridge" in command else None


def leaked_processes(evidence: Evidence) -> Iterator[str]:
    for note in evidence["census"]:
        yield from excess(note["commands"], note["allowed"])


def leftovers(evidence: Evidence) -> Iterator[str]:
    for note in evidence["finished"]:
        yield from note["leftovers"]


def growth(evidence: Evidence) -> Iterator[str]:
    for first, last in _lifetimes(evidence):
        if last["bytes"] > first["bytes"] * MEMORY_GROWTH:
            yield f"memory grew from {first['bytes']} to {last['bytes']} bytes"
        if last["descriptors"] > first["descriptors"] + MORE_DESCRIPTORS:
            yield f"descriptors grew from {first['descriptors']} to {last['descriptors']}"


def _lifetimes(evidence: Evidence) -> Iterator[tuple[dict, dict]]:
    """Each daemon's second and last rests. The first comes before it has done a whole round."""
    for _, group in groupby(evidence["rest"], key=lambda each: each["daemon"]):
        if len(rests := list(group)) > 2:
            yield rests[1], rests[-1]


def hangs(evidence: Evidence) -> Iterator[str]:
    yield from (note["why"] for note in evidence["stuck"])
    if not (evidence["stuck"] or evidence["finished"]):
        yield "the run did not finish"


def tracebacks(evidence: Evidence) -> Iterator[str]:
    for before, line in pairwise(["", *evidence.log.splitlines()]):
        if "Traceback (most recent call last)" in line:
            yield before


CHECKS = (
    prompts_lost,
    prompts_run_twice,
    prompts_out_of_order,
    wrong_outcomes,
    gaps_in_events,
    changed_files,
    wrong_landings,
    wrong_tasks,
    leaked_processes,
    leftovers,
    growth,
    hangs,
    tracebacks,
)


# The rest need the run to have ended.
RUNNING_CHECKS = tuple(each for each in CHECKS if each not in (gaps_in_events, hangs))


def findings(evidence: Evidence, checks: tuple = CHECKS) -> dict[str, list[str]]:
    return {check.__name__: list(check(evidence)) for check in checks}


def listed(counts: dict) -> str:
    return "; ".join(f"{n} {what}" for what, n in Counter(counts).most_common()) or "none"


def summary(evidence: Evidence) -> dict[str, Counter]:
    prompts = evidence.prompts.values()
    return {
        "outcomes": Counter(each.outcome for each in prompts),
        "cost by a fault": Counter(
            f"{each.outcome}, {'heard' if each.heard else 'unheard'}"
            for each in prompts
            if each.is_excused
        ),
        "hits inside": Counter(note["activity"] for note in evidence.hits),
        "hits by": Counter(note["fault"] for note in evidence.hits),
        "hits on": Counter(note["target"] for note in evidence.hits),
        "hits while": Counter(note["step"] for note in evidence.hits),
        "landings": Counter(note["state"] for note in evidence["landing"]),
        "tasks": Counter(note["state"] for note in evidence["task"]),
        "requests taken": Counter(n["kind"] for n in evidence["requested"] if n["taken"]),
        "requests refused": Counter(n["kind"] for n in evidence["requested"] if not n["taken"]),
    }


def main(directory: Path) -> int:
    evidence = Evidence.read(directory)
    print(f"{len(evidence.hits)} faults hit, of {len(evidence['activity'])} aimed")
    print(f"{len(evidence.prompts)} turns, {len(evidence['event'])} events")
    for first, last in _lifetimes(evidence):
        hits = sum(first["at"] < each["at"] < last["at"] for each in evidence.hits)
        print(
            f"one daemon over {hits} hits: {first['bytes'] / 1e6:.1f} to {last['bytes'] / 1e6:.1f} "
            f"MB, {first['descriptors']} to {last['descriptors']} open files"
        )
    for title, counts in summary(evidence).items():
        print(f"{title}: {listed(counts)}")
    found = findings(evidence)
    for name, cases in found.items():
        print(f"{len(cases):6} {name.replace('_', ' ')}")
        for case in cases[:10]:
            print(f"         {case}")
    return int(any(found.values()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
