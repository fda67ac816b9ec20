"""Reading a long Claude Code transcript, against only parsing its JSON."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import psutil

from benchmarks.harness import Figure
from mjolnir.monitor.adapters.claude_code import ClaudeCodeAdapter
from mjolnir.monitor.adapters.lines import file_transcript
from mjolnir.monitor.reading import Reading, dump, fold
from tests.support import claude_lines as claude
from tests.support.following import FlatPrices

MEGABYTES = 500
PROSE = "The parser now keeps the offset of each token, so errors point at the right column. " * 6
OUTPUT = "src/parser.py:120:    return Token(kind, text, offset)\n" * 120


def run(bench):
    with TemporaryDirectory() as directory:
        path = Path(directory, "session.jsonl")
        _write(path)
        (transcript,) = file_transcript(str(path), "session")
        parsing, _ = _timed(_parse, path)
        whole, (growth, stored) = _timed(_fold, transcript)
        usage, _ = _timed(
            lambda: sum(1 for _ in _batches(ClaudeCodeAdapter().for_usage(), transcript))
        )
    for label, seconds in (("state and metrics", whole), ("usage alone", usage)):
        detail = f"{seconds:.1f} s of CPU for {MEGABYTES} MB"
        yield Figure(label, seconds / parsing, "x", detail=detail)
    yield Figure("memory gained", growth / 2**20, "MB", at_most=20)
    yield Figure("stored state", stored / 2**10, "kB", at_most=32)


def _write(path):
    lines = [claude.prompt("Fix the parser")]
    for step in "abcde":
        lines += [
            claude.reply(f"{step}: {PROSE}", stop="tool_use", id=f"@{step}"),
            claude.call("Bash", f"@{step}", id=f"@{step}", command="grep -rn Token src"),
            claude.result(f"@{step}", OUTPUT),
        ]
    turn = "".join(json.dumps(line) + "\n" for line in [*lines, claude.reply(PROSE, id="@")])
    with path.open("w") as file:
        for number in range(MEGABYTES * 10**6 // len(turn)):
            file.write(turn.replace("@", str(number)))


def _timed(action, *arguments):
    start = time.process_time()
    result = action(*arguments)
    return time.process_time() - start, result


def _parse(path):
    with path.open("rb") as file:
        for line in file:
            orjson.loads(line)


def _batches(adapter, transcript):
    cursor, has_more = {}, True
    while has_more:
        batch = adapter.read(transcript, cursor)
        cursor, has_more = batch.cursor, batch.has_more
        yield batch


def _fold(transcript):
    process, reading = psutil.Process(), Reading()
    before = most = process.memory_info().rss
    for batch in _batches(ClaudeCodeAdapter(), transcript):
        reading = fold(reading, batch.events, transcript.modified, FlatPrices())
        most = max(most, process.memory_info().rss)
    return most - before, len(orjson.dumps(dump(reading)))
