"""Reading watched transcripts into the index. As a program, it does that for many at once."""

import hashlib
import json
import os
import sqlite3
import sys
import time
from contextlib import closing

from attrs import evolve

from mjolnir.model.session import default_title
from mjolnir.model.wiki import Message, WikiEntry, storable
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.events import AgentEvent, Described, Prompted, Restarted, Said
from mjolnir.monitor.spending.projects import project_name
from mjolnir.monitor.spending.responses import source_of
from mjolnir.store.wiki import entry_named, put_entry

_BUSY_SECONDS = 60


def entry_id(agent: str, transcript: TranscriptFile) -> str:
    return hashlib.sha256(f"{agent} {source_of(transcript)[0]}".encode()).hexdigest()[:32]


def read_on(
    adapter: Adapter, transcript: TranscriptFile, known: WikiEntry | None, own_directory: str
) -> tuple[WikiEntry, list[Message], bool]:
    """What follows the last reading, as `put_entry` takes it. Blocks."""
    blank = _blank(adapter, transcript)
    entry, anew = known or blank, False
    cursor = json.loads(entry.cursor)
    messages: list[Message] = []
    has_more = True
    while has_more:
        batch = adapter.read(transcript, cursor)
        cursor, has_more = batch.cursor, batch.has_more
        for event in batch.events:
            if isinstance(event, Restarted):
                entry, messages, anew = blank, [], True
            elif isinstance(event, Described) and event.cwd and not entry.directory:
                project = storable(project_name(event.cwd))
                entry = evolve(entry, directory=storable(event.cwd), project=project)
            elif isinstance(event, Prompted | Said) and event.text.strip():
                role = "user" if isinstance(event, Prompted) else "agent"
                position = entry.messages + len(messages)
                messages.append(Message.of(position, "", role, event.text))
                if not entry.title:
                    title = default_title(messages[-1].text, "")
                    entry = evolve(entry, title=title, started_ms=_when(event, blank.started_ms))
    if (entry.directory or "").startswith(own_directory + "/"):
        # A session that Mjolnir runs there is indexed already, under its own id.
        messages = []
    stamp = source_of(transcript)[1]
    entry = evolve(entry, stamp=stamp, cursor=json.dumps(cursor), updated_ms=blank.updated_ms)
    return entry, messages, anew


def _blank(adapter: Adapter, transcript: TranscriptFile) -> WikiEntry:
    modified_ms = int(min(max(transcript.modified, 0), time.time()) * 1000)
    return WikiEntry(
        id=entry_id(adapter.name, transcript),
        standing="native",
        tool=adapter.name,
        title="",
        project="",
        started_ms=modified_ms,
        updated_ms=modified_ms,
        path=storable(transcript.path),
        native_id=storable(transcript.session_id),
        cursor="{}",
    )


def _when(event: AgentEvent, latest_ms: int) -> int:
    return int(event.at * 1000) if event.at and 0 < event.at * 1000 < latest_ms else latest_ms


def _enter(
    db: sqlite3.Connection, agent: str, transcript: TranscriptFile, own_directory: str
) -> None:
    known = entry_named(db, entry_id(agent, transcript))
    try:
        news = read_on(ADAPTERS[agent], transcript, known, own_directory)
    except Exception as error:
        print(f"{transcript.path!a}: {error!a}")
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        put_entry(db, *news)


def main() -> None:
    """It is given one JSON object, and prints a line for each transcript that it cannot read."""
    daemon, request = os.getppid(), json.load(sys.stdin)
    os.nice(10)
    with closing(sqlite3.connect(request["index"], _BUSY_SECONDS, isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = NORMAL")
        for agent, fields in request["jobs"]:
            # The next daemon starts a reader of its own.
            if os.getppid() == daemon:
                _enter(db, agent, TranscriptFile(*fields), request["own_directory"])


if __name__ == "__main__":
    main()
