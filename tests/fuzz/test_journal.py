"""A journal that the disk has damaged anywhere."""

import re

from mjolnir.worker.journal.journal_file import FORMAT, HEADER, from_line, to_line
from mjolnir.worker.journal.recovery import recover
from tests.support.mutations import garbled, rounds
from tests.support.workers import seed_from


def accepted(name):
    command = {"command_id": name, "kind": "prompt", "text": name}
    return "accepted", {"command": command, "digest": name}


STORY = [
    ("worker_started", {"epoch": 1, "pid": 1, "build": "build"}),
    ("agent_ready", {"native_id": "native", "resumed": False}),
    accepted("first"),
    ("turn_started", {"command_id": "first"}),
    accepted("steered"),
    ("steering", {"command_id": "steered"}),
    ("steered", {"command_id": "steered", "into": "first"}),
    ("asked", {"request": {"id": "question"}}),
    ("answered", {"elicitation_id": "question", "action": "accept"}),
    accepted("second"),
    ("turn_ended", {"command_id": "first"}),
    ("turn_ended", {"command_id": "steered"}),
    ("turn_started", {"command_id": "second"}),
    accepted("queued"),
    ("text", {"role": "agent", "text": "work"}),
]
RECORDS = [{"n": n, "at": 0, "type": kind, **rest} for n, (kind, rest) in enumerate(STORY, 1)]


def damaged(random, lines):
    if random.random() < 0.7:
        return garbled(random, b"".join(lines))
    first, second = (random.randrange(len(lines)) for _ in range(2))
    lines[first : first + 1] = random.choice([[], [lines[second]], [lines[second], lines[first]]])
    return b"".join(lines)


def test_any_damage_leaves_an_intact_journal_that_sends_no_prompt_again(tmp_path):
    path = tmp_path / "journal"
    for random in rounds(300):
        trimmed, stored = sorted(random.randrange(len(RECORDS)) for _ in range(2))
        lines = [HEADER, *map(to_line, [seed_from(RECORDS[:trimmed]), *RECORDS[trimmed:]])]
        # Damage that reaches the end of the file cannot be told from a write that was cut short.
        path.write_bytes(damaged(random, lines[:-1]) + b"\n" * random.randrange(2) + lines[-1])
        before, seed = path.read_bytes(), seed_from(RECORDS[:stored])
        if re.match(rb"mjolnir-journal \d+\s", before) and int(before.split()[1]) > FORMAT:
            continue
        state = recover(str(path), seed).state
        assert state.ordinal >= stored
        assert set(state.queue) <= {"queued"}, before
        snapshot, *records = map(from_line, path.read_bytes().splitlines(keepends=True)[1:])
        following = range(snapshot["state"]["ordinal"] + 1, state.ordinal + 1)
        assert [record["n"] for record in records] == [*following]
        assert recover(str(path), seed).state == state
        for kept in tmp_path.glob("journal.damaged-*"):
            assert kept.read_bytes() == before
            kept.unlink()
