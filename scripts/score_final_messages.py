"""Print the reply reader's precision and recall on the final messages of recorded transcripts.

Usage: python -m scripts.score_final_messages CORPUS

CORPUS is as for `score_transcripts`. `final_message_labels.json` has the model-labelled answers, by
the hash of each message. A message that it does not list is labelled as an ordinary reply.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from mjolnir.monitor import events
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.replies import read_reply
from mjolnir.replies.watched_sessions import asks_for_input
from scripts.score_replies import table_row
from scripts.score_transcripts import transcripts_in

LABELS = json.loads(Path(__file__).with_name("final_message_labels.json").read_text())


def final_messages(adapter: Adapter, transcript: TranscriptFile) -> Iterator[str]:
    cursor, has_more, last = {}, True, None
    while has_more:
        batch = adapter.read(transcript, cursor)
        cursor, has_more = batch.cursor, batch.has_more
        for event in batch.events:
            if isinstance(event, events.TurnFinished) and last:
                yield last
            if isinstance(event, events.Said) and event.text.strip():
                last = event.text
            elif isinstance(
                event,
                events.TurnFinished | events.ToolOpened | events.Prompted | events.Interrupted,
            ):
                last = None


def label_of(text: str, *names: str) -> str | None:
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return next((name for name in names if digest in LABELS[name]), None)


def main(corpus: Path) -> None:
    texts = set()
    for home in corpus.resolve().glob("*/*/home"):
        adapter = ADAPTERS[home.parent.parent.name]
        for transcript in transcripts_in(adapter, home).values():
            texts.update(final_messages(adapter, transcript))
    managed = {text: (label_of(text, "question", "unfinished"), read_reply(text)) for text in texts}
    watched = {
        text: (label_of(text, "asks"), "asks" if asks_for_input(text) else None) for text in texts
    }
    print(f"{len(texts)} different messages\n\n| Reading | Precision | Recall |\n|---|---|---|")
    for label in ("question", "unfinished", "quota", "transient"):
        print(table_row(f"`{label}`", (label,), list(managed.values())))
    print(table_row("A watched session asks", ("asks",), list(watched.values())))
    for text, (label, read) in [*managed.items(), *watched.items()]:
        if label != read:
            print(f"{label} read as {read}: {text[-200:]!r}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
