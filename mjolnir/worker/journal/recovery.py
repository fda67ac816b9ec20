"""Making an intact journal out of whatever the last worker left, and the daemon's seed."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Seed
from mjolnir.protocol.outcomes import turn_ended, unanswered
from mjolnir.protocol.state import JournalState
from mjolnir.worker.journal import journal_file
from mjolnir.worker.journal.index import JournalIndex
from mjolnir.worker.journal.journal_file import from_line, stamped, to_line, write_journal

if TYPE_CHECKING:
    from mjolnir.protocol.records import Record

_LOST = "A record of this session was lost to damage on the target's disk."
_IN_DOUBT = "The journal was damaged and this prompt may have run, so it is not sent again."


def recover(path: str, seed: Seed) -> JournalIndex:
    """Leave an intact journal at `path` that is not behind the seed, and return its sum."""
    seeded = JournalIndex(seed)
    if not os.path.exists(path):
        write_journal(path, seed, ())
        return seeded
    with open(path, "r+b") as file:
        index = _replay(path, file)
        if index is None:
            return _repair(path, file, seeded)
    if _position(index.state) < _position(seeded.state):
        write_journal(path, seed, ())
        return seeded
    return index


def _position(state: JournalState) -> tuple[int, int]:
    # A journal that an older epoch left here is history that went nowhere, however long it is.
    return state.epoch, state.ordinal


def _replay(path: str, file: BinaryIO) -> JournalIndex | None:
    """The journal's sum once a torn tail is cut off, or None if it is damaged."""
    header = file.readline()
    magic, _, version = header.strip().partition(b" ")
    if magic == journal_file.MAGIC and version.isdigit() and int(version) > journal_file.FORMAT:
        raise WireError(
            "refused", f"{path} has format {int(version)}, which needs a newer Mjolnir."
        )
    snapshot = from_line(file.readline())
    if header != journal_file.HEADER or snapshot is None or "state" not in snapshot:
        return None
    index = JournalIndex(snapshot)
    for line in file:
        if not line.endswith(b"\n"):
            file.truncate(file.tell() - len(line))
            break
        record = from_line(line)
        if record is None or record.get("n") != index.state.ordinal + 1:
            return None
        index.apply(record)
    return index


def _repair(path: str, file: BinaryIO, index: JournalIndex) -> JournalIndex:
    """Keep the damaged file aside, and carry over what it holds beyond the seed."""
    os.link(path, f"{path}.damaged-{time.time_ns()}")
    file.seek(0)
    file.readline()
    snapshot = from_line(file.readline())
    if snapshot and "state" in snapshot:
        index = max(index, JournalIndex(snapshot), key=lambda each: _position(each.state))
    write_journal(path, index.to_seed(), map(to_line, _salvaged(file, index)))
    return index


def _salvaged(lines: Iterable[bytes], index: JournalIndex) -> Iterator[Record]:
    """The records after the index's, applied to it, with a notice for each one that is lost."""

    def add(record: Record) -> Record:
        record = stamped(record, index.state.ordinal + 1)
        index.apply(record)
        return record

    last_lost = 0
    for ordinal, record in _numbered(lines):
        while index.state.ordinal < ordinal:
            if record and record["n"] == index.state.ordinal + 1 and _fits(record, index.state):
                index.apply(record)
                yield record
            else:
                yield add({"type": "notice", "text": _LOST})
                last_lost = index.state.ordinal
    for command_id in index.state.queue:
        command = index.state.commands[command_id]
        if command.kind == "prompt" and command.ordinal < last_lost:
            ending = unanswered("interrupted", "worker_restarted", _IN_DOUBT)
            yield add(turn_ended(command_id, ending))


def _numbered(lines: Iterable[bytes]) -> Iterator[tuple[int, Record | None]]:
    """Each whole line's ordinal, which for a damaged line follows the one before, and record."""
    ordinal = 0
    for line in lines:
        if line.endswith(b"\n"):
            record = from_line(line)
            ordinal = record.get("n", 0) if record else ordinal + 1
            yield ordinal, record


def _fits(record: Record, state: JournalState) -> bool:
    """Whether the record still makes sense without the ones that were lost."""
    if record["type"] == "turn_started" and state.turn:
        return False
    return record.get("command_id") in (None, *state.commands)
