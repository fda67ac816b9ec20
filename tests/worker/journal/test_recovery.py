import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.journal.journal_file import from_line, stamped, to_line, write_journal
from mjolnir.worker.journal.recovery import recover
from tests.support.workers import seed_from


def accepted(name):
    return "accepted", {
        "command": {"command_id": name, "kind": "prompt", "text": "t"},
        "digest": "d",
    }


HISTORY = [
    stamped({"type": kind, **fields}, ordinal)
    for ordinal, (kind, fields) in enumerate(
        [
            ("worker_started", {"epoch": 1, "pid": 1, "build": "b"}),
            accepted("a"),
            accepted("b"),
            ("turn_started", {"command_id": "a"}),
            ("text", {"role": "agent", "text": "work"}),
            ("turn_ended", {"command_id": "a"}),
            ("turn_started", {"command_id": "b"}),
            accepted("c"),
        ],
        start=1,
    )
]


@pytest.fixture
def path(tmp_path):
    write_journal(str(tmp_path / "journal"), seed_from(), map(to_line, HISTORY))
    return tmp_path / "journal"


def records_in(path):
    return [from_line(line) for line in path.read_bytes().splitlines(keepends=True)[2:]]


def damage(path, line_number):
    lines = path.read_bytes().splitlines(keepends=True)
    lines[line_number] = b"?" + lines[line_number][1:]
    path.write_bytes(b"".join(lines))


def test_the_first_format_still_opens(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(
        b"mjolnir-journal 1\n"
        b'50aec8d0 {"state":{"ordinal":0,"epoch":0,"agent":"stopped","agent_error":null,"n'
        b'ative_id":null,"prompted":false,"commands":{},"turn":null,"elicitations":{},"opt'
        b'ions":[]},"known":{},"commands":{}}\n'
        b'b1d32948 {"n":1,"at":0,"type":"accepted","command":{"command_id":"a","kind":"pro'
        b'mpt","text":"t"},"digest":"d"}\n'
    )
    index = recover(str(path), seed_from())
    assert (index.state.ordinal, index.state.queue) == (1, ["a"])


def test_a_tail_torn_at_any_byte_is_cut_off(path):
    whole = path.read_bytes()
    start = len(whole) - len(to_line(HISTORY[-1]))
    for size in range(start, len(whole)):
        path.write_bytes(whole[:size])
        assert recover(str(path), seed_from()).to_seed() == seed_from(HISTORY[:-1])
        assert path.read_bytes() == whole[:start]


def test_a_newer_format_is_refused_untouched(path):
    path.write_bytes(b"mjolnir-journal 2\nwho knows")
    with pytest.raises(WireError, match="needs a newer Mjolnir"):
        recover(str(path), seed_from(HISTORY))
    assert path.read_bytes() == b"mjolnir-journal 2\nwho knows"
    assert list(path.parent.iterdir()) == [path]


def test_a_seed_that_is_behind_changes_nothing(path):
    recover(str(path), seed_from(HISTORY[:3]))
    assert records_in(path) == HISTORY


def test_a_seed_from_a_later_epoch_beats_a_longer_journal(path):
    moved = [stamped({"type": "worker_started", "epoch": 2}, 1)]
    assert recover(str(path), seed_from(moved)).to_seed() == seed_from(moved)
    assert records_in(path) == []


@pytest.mark.parametrize("line_number", range(len(HISTORY) + 2))
def test_damage_to_any_line_repeats_no_ordinal_and_no_prompt(path, line_number):
    damage(path, line_number)
    damaged = path.read_bytes()
    index = recover(str(path), seed_from())
    assert [each.read_bytes() for each in path.parent.glob("journal.damaged-*")] == [damaged]
    assert index.state.ordinal >= len(HISTORY)
    assert not {"a", "b"} & set(index.state.queue)
    assert [record["n"] for record in records_in(path)] == [*range(1, index.state.ordinal + 1)]
    assert recover(str(path), seed_from()).state == index.state


def test_damage_to_what_the_daemon_has_stored_loses_nothing(path):
    damage(path, 3)
    assert recover(str(path), seed_from(HISTORY[:4])).to_seed() == seed_from(HISTORY)
    assert records_in(path) == HISTORY[4:]


@pytest.mark.parametrize("stored", [False, True])
def test_a_worker_killed_mid_call_with_a_cut_record_carries_on(worker, link, stored):
    link.turn("say: earlier")
    prompt = link.prompt("run: sleep 60")
    cut = link.wait_for("tool")
    worker.kill()
    journal = worker.directory / "journal"
    journal.write_bytes(journal.read_bytes()[: -len(to_line(cut)) // 2])

    link = worker.run(seed=seed_from(link.records if stored else ()))
    assert link.wait_for("worker_started", pid=worker.pid)["n"] == cut["n"] + stored
    assert link.ending(prompt)["outcome"]["kind"] == "interrupted"
    assert link.turn("recall")["text"] == "say: earlier | recall"


def test_a_missing_journal_is_made_from_the_seed(worker, link):
    first = link.request("submit", command_id="a", kind="prompt", text="say: once")
    link.ending("a")
    hold, queued = link.submit("hold", purpose="p"), link.prompt("recall")
    link.catch_up()
    worker.stop()
    (worker.directory / "journal").unlink()

    link = worker.run(seed=seed_from(link.records), epoch=2)
    assert link.request("submit", command_id="a", kind="prompt", text="say: once") == first
    link.submit("release", target=hold)
    assert link.ending(queued)["text"] == "say: once | recall"
