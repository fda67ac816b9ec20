import time

from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.lines import file_transcript
from mjolnir.monitor.spending.bulk import batches
from mjolnir.monitor.spending.responses import ResponseReader
from tests.support.claude_history import RESPONSES, generate
from tests.support.spending import append, response

CLAUDE = ADAPTERS["claude-code"]


def responses(adapter, path):
    [transcript] = file_transcript(str(path), "s")
    postings, _ = ResponseReader(adapter).read(transcript)
    return [each for _, own in postings for each in own]


def test_the_quick_reading_agrees_with_the_whole_one(tmp_path):
    generate(tmp_path, [0], time.time(), (0, 1), result_characters=10)
    [path] = tmp_path.rglob("*.jsonl")
    quick = responses(CLAUDE.for_usage(), path)
    assert (quick, len(quick)) == (responses(CLAUDE, path), RESPONSES)


def test_absurd_counts_and_times_are_kept_out(tmp_path):
    records = response("huge", 2e9, input_tokens=10**13), response("ancient", 5)
    [(name, at, *_)] = responses(CLAUDE, path := append(tmp_path, "s", *records))
    assert (name.partition("#")[0], at) == ("msg_ancient", round(path.stat().st_mtime * 1000))


def test_one_unreadable_transcript_is_named_and_the_rest_are_read(tmp_path):
    path = append(tmp_path, "s", response("r", 1.7e9))
    [good] = file_transcript(str(path), "\udcff")
    (loop := tmp_path / "loop").symlink_to(loop)
    bad = type(good)("bad", str(loop), 0, 0)
    [batch] = batches([(CLAUDE.name, bad), (CLAUDE.name, good)])
    assert (list(batch.read), len(batch.postings)) == ([f"\\udcff {path}"], 1)
    assert "symbolic links" in batch.problems[0]
