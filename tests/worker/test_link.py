from pathlib import Path

import pytest

from mjolnir.protocol.frames import VERSION, WireError
from tests.support.without_linux import linux_only
from tests.support.workers import seed_from, wait_until


def code_of(request, *args, **kwargs):
    with pytest.raises(WireError) as refusal:
        request(*args, **kwargs)
    return refusal.value.code


def test_describe_answers_without_taking_the_link(archive, worker, link):
    other = worker.connect()
    assert other.request("describe") == {
        "version": VERSION,
        "session_id": "session-1",
        "epoch": 1,
        "pid": worker.pid,
        "build": archive.name,
        "ordinal": link.cursor,
    }
    assert code_of(other.prompt, "say: no") == "refused"
    assert link.turn("say: mine")["text"] == "mine"


def test_a_hello_that_does_not_fit_leaves_the_link_alone(worker, link):
    other = worker.connect()
    assert code_of(other.hello, "session-2", 1) == "stale"
    assert code_of(other.hello, "session-1", 2) == "stale"
    assert code_of(other.hello, "session-1", 1, versions=[VERSION + 1, VERSION + 2]) == "stale"
    assert code_of(other.hello, "session-1", 1, after=link.cursor + 1) == "cursor"
    assert code_of(other.hello, "session-1", 1, after="start") == "invalid"
    assert link.turn("say: mine")["text"] == "mine"


def test_a_newer_daemon_gets_our_version_and_replaces_the_earlier_link(worker, link):
    greeting = worker.connect().hello("session-1", 1, versions=[1, VERSION + 5])
    assert greeting["version"] == VERSION
    with pytest.raises(EOFError):
        link.read()


def test_a_line_that_is_no_request_gets_an_error(link):
    for line in (b"", b"nonsense", b"[1]", b'{"id":1,"method":{}}', b"[" * 100_000):
        link.send(line + b"\n")
        assert code_of(link.reply) == "invalid"
    assert link.turn("say: fine")["text"] == "fine"


def test_a_turn_goes_on_without_a_link_and_each_chunk_arrives_once(worker, link):
    prompt = link.prompt("count: 100 5")
    link.wait_for("text")
    link.close()
    later = worker.attach(after=link.cursor)
    later.records[:0] = link.records
    assert later.ending(prompt)["text"].split() == [str(number) for number in range(1, 101)]


@linux_only
def test_a_link_that_does_not_read_slows_nothing_and_costs_no_memory(worker, link):
    flood = link.prompt("flood: 500 100000")
    link.prompt("run: touch finished")
    wait_until((worker.cwd / "finished").exists)
    status = Path(f"/proc/{worker.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 45_000
    assert len(link.ending(flood)["text"]) == 50_000_000


def test_trimming_forgets_records_but_not_commands(worker, link):
    first = link.request("submit", command_id="a", kind="prompt", text="say: forgettable")
    through = link.ending("a")["n"]
    hold, queued = link.submit("hold", purpose="p"), link.prompt("say: queued")
    link.request("trim", through=through)
    link.request("trim", through=through - 1)
    assert b"forgettable" not in (worker.directory / "journal").read_bytes()
    assert code_of(worker.attach, after=through - 1) == "cursor"
    assert code_of(link.request, "trim", through=link.cursor + 1) == "invalid"

    link = worker.attach(after=through)
    link.wait_for("accepted", after=through + 1)
    link.request("trim", through=link.cursor)
    worker.kill()
    worker.start(seed=seed_from())
    link = worker.attach(after=link.cursor)
    assert link.request("submit", command_id="a", kind="prompt", text="say: forgettable") == first
    link.submit("release", target=hold)
    assert link.ending(queued)["text"] == "queued"


def test_trimming_during_a_turn_loses_nothing(link):
    prompt = link.prompt("count: 100 2")
    while not link.found("turn_ended"):
        link.request("trim", through=link.cursor)
    assert link.ending(prompt)["text"].split() == [str(number) for number in range(1, 101)]
