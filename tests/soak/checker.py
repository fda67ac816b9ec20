"""Hold what the daemon said in a soak against what the agents themselves recorded.

    python tests/soak/checker.py RECORDS

It reads three files, and imports only the standard library.
"""

import json
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

# Between the first and the last rest of the last daemon.
MEMORY_GROWTH = 1.1
MORE_DESCRIPTORS = 8

# The outcome that a wait owes to each way in which the agent can end a turn.
_OWED = {"success": "finished", "refusal": "error", "max_tokens": "error", "crash": "error"}
# What a wait says for each kind of outcome in an event. Any other is an error.
_WAITS = {"completed": "finished", "cancelled": "cancelled"}
# Nothing else may cost a turn: not the daemon's death, a cut link, a checkpoint or an export.
_CANCELLING = ("suspend", "move", "restart")
_KILLING = ("kill_worker", "kill_agent")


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
    def __init__(self, soak: list[dict], agents: list[dict], log: str) -> None:
        self.agents, self.log = agents, log
        self.notes = defaultdict(list)
        for note in (*soak, *agents):
            self.notes[note["what"]].append(note)
        self.prompts = {n["name"]: Prompt(n["name"], n["session"], n["at"]) for n in self["sent"]}
        for note in self["accepted"]:
            self.prompts[note["name"]].turn_ids.append(note["turn_id"])
        for note in self["told"]:
            self.prompts[note["name"]].told = note
        for note in self["heard"]:
            self.prompts[note["name"]].heard.append(note)
        for note in self["answered"]:
            self.prompts[note["name"]].answer = note
        for event in (note["event"] for note in self["event"]):
            turn = event["data"].get("turn", {})
            if prompt := self.prompts.get(turn.get("command_id")):
                (prompt.starts if event["type"] == "turn_started" else prompt.ends).append(turn)
        self._excuse()

    @classmethod
    def read(cls, directory: Path) -> "Evidence":
        def lines(name: str) -> list[dict]:
            return [json.loads(line) for line in (directory / name).read_text().splitlines()]

        log = (directory / "daemon.log").read_text()
        return cls(lines("soak.jsonl"), lines("agents.jsonl"), log)

    def __getitem__(self, what: str) -> list[dict]:
        return self.notes[what]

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
            if note["kind"] in _KILLING:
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
    for prompt in (evidence.prompts[note["name"]] for note in evidence["heard"]):
        if prompt.sent_at < latest.get(prompt.session, prompt).sent_at:
            yield f"{prompt}, heard after {latest[prompt.session].name}"
        latest[prompt.session] = prompt


def gaps_in_events(evidence: Evidence) -> Iterator[str]:
    events = [note["event"] for note in evidence["event"]]
    for before, after in pairwise([0, *(each["seq"] for each in events)]):
        if after != before + 1:
            yield f"event {after} came after {before}"
    stored = {note["event"]["seq"]: note["event"] for note in evidence["replayed"]}
    followed = {each["seq"]: each for each in events}
    for seq in range(1, max(stored, default=0) + 1):
        if stored.get(seq) != followed.get(seq):
            yield f"event {seq} came as {followed.get(seq)}, and again as {stored.get(seq)}"
    for prompt in evidence.prompts.values():
        starts, ends = len(prompt.starts), len(prompt.ends)
        if prompt.told and (ends != 1 or not bool(prompt.heard) <= starts <= 1):
            yield f"{prompt} has {starts} turn_started and {ends} turn_ended"


def changed_files(evidence: Evidence) -> Iterator[str]:
    """Each turn finds the checkout, Git's state and the conversation as the last one left them."""
    last: dict[str, dict] = {}
    for note in evidence.agents:
        if note["what"] == "found" and (before := last.get(note["session"])):
            was, now = before["state"], note["state"]
            # A turn that was cut short never said what it left.
            for path in sorted({*was, *now} - {*before.get("may_change", ())}):
                if was.get(path) != now.get(path):
                    yield f"{path} at {note['name']}: {was.get(path)} became {now.get(path)}"
        if "state" in note:
            last[note["session"]] = note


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
    rests = [each for each in evidence["rest"] if each["daemon"] == evidence["rest"][-1]["daemon"]]
    # The first comes before the daemon has done a whole round.
    if len(rests) > 2:
        first, last = rests[1], rests[-1]
        if last["bytes"] > first["bytes"] * MEMORY_GROWTH:
            yield f"memory grew from {first['bytes']} to {last['bytes']} bytes"
        if last["descriptors"] > first["descriptors"] + MORE_DESCRIPTORS:
            yield f"descriptors grew from {first['descriptors']} to {last['descriptors']}"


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
    leaked_processes,
    leftovers,
    growth,
    hangs,
    tracebacks,
)


def findings(evidence: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(evidence)) for check in CHECKS}


def summary(evidence: Evidence) -> dict[str, Counter]:
    prompts = evidence.prompts.values()
    return {
        "outcomes": Counter(each.outcome for each in prompts),
        "cost by a fault": Counter(
            f"{each.outcome}, {'heard' if each.heard else 'unheard'}"
            for each in prompts
            if each.is_excused
        ),
        "faults": Counter(note["kind"] for note in evidence["fault"]),
        "requests taken": Counter(n["kind"] for n in evidence["requested"] if n["taken"]),
        "requests refused": Counter(n["kind"] for n in evidence["requested"] if not n["taken"]),
    }


def main(directory: Path) -> int:
    evidence = Evidence.read(directory)
    print(f"{len(evidence.prompts)} turns, {len(evidence['event'])} events")
    for title, counts in summary(evidence).items():
        print(f"{title}: {'; '.join(f'{n} {what}' for what, n in counts.most_common())}")
    found = findings(evidence)
    for name, cases in found.items():
        print(f"{len(cases):6} {name.replace('_', ' ')}")
        for case in cases[:10]:
            print(f"         {case}")
    return int(any(found.values()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
