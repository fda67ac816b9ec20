import asyncio
import resource

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.journal.writer import Journal
from tests.support.without_linux import linux_only
from tests.support.workers import seed_from, wait_until


def limit_files(worker, size):
    """To a writer, a limit on the size of files is a full disk."""
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_chunks_of_one_message_share_a_record(link):
    assert len(link.turn("flood: 20000 40")["text"]) == 800_000
    assert len(link.found("text")) < 2000


def test_nothing_is_shown_before_it_is_written(tmp_path):
    async def scenario():
        journal = Journal(str(tmp_path / "journal"), seed_from())
        batches = []
        journal.on_written = lambda: batches.append(journal.file.ordinal)
        for role, text in (("agent", "a"), ("agent", "b"), ("thought", "c")):
            journal.append_text(role, None, text)
        assert journal.file.ordinal == 0
        with journal.transaction():
            journal.append({"type": "notice", "text": "d"})
        assert batches == [3]
        frames, _ = journal.file.read(journal.file.cursor(0))
        assert [line[-6:] for line in frames.splitlines()] == [b':"ab"}', b'":"c"}', b'":"d"}']

    asyncio.run(scenario())


def test_a_full_disk_refuses_a_command_and_leaves_no_trace_of_it(worker, link):
    journal = worker.directory / "journal"
    before = journal.read_bytes()
    # The acceptance fits, and the start of the turn, which is in the same batch, does not.
    limit_files(worker, len(before) + 200)
    with pytest.raises(WireError, match="journal cannot be written") as refusal:
        link.prompt("say: retried", "a")
    assert refusal.value.code == "failed"
    assert journal.read_bytes() == before
    limit_files(worker, resource.RLIM_INFINITY)
    link.ending(link.prompt("say: retried", "a"))
    assert link.turn("recall")["text"] == "say: retried | recall"


def test_a_turn_that_ends_on_a_full_disk_is_recorded_when_space_returns(worker, link):
    running, queued = link.prompt("until: go"), link.prompt("run: touch second")
    written = link.wait_for("text")["n"]
    link.catch_up()
    limit_files(worker, (worker.directory / "journal").stat().st_size)
    (worker.cwd / "go").touch()
    home = worker.directory / "home"
    wait_until(lambda: any("until" in path.read_text() for path in home.glob("*.json")))
    link.catch_up()
    assert not link.found("text", after=written)
    assert not (worker.cwd / "second").exists()
    limit_files(worker, resource.RLIM_INFINITY)
    assert link.ending(running)["text"] == "waiting done"
    assert link.ending(queued)["outcome"]["kind"] == "completed"


@linux_only
def test_a_flood_that_had_to_wait_for_a_full_disk_arrives_whole(worker, link):
    def bytes_read():
        with open(f"/proc/{worker.pid}/io") as counters:
            return int(counters.readline().split()[1])

    limit_files(worker, 100_000)
    backlog_full = bytes_read() + 2**23
    prompt = link.prompt("flood: 300 100000")
    wait_until(lambda: bytes_read() > backlog_full)
    limit_files(worker, resource.RLIM_INFINITY)
    assert len(link.ending(prompt)["text"]) == 30_000_000


def test_a_trim_that_fails_changes_nothing(worker, link):
    link.turn("say: one")
    limit_files(worker, 100)
    with pytest.raises(WireError, match="cannot be trimmed"):
        link.request("trim", through=link.cursor)
    limit_files(worker, resource.RLIM_INFINITY)
    link.turn("say: two")
    again = worker.attach()
    again.catch_up()
    assert again.records == link.records
    assert not (worker.directory / "journal.new").exists()
