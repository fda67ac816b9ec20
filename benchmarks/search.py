"""A search of 10,000 conversations, against a request that has nothing to do."""

import random
import sqlite3
from contextlib import closing
from functools import partial
from itertools import accumulate
from string import ascii_lowercase

from benchmarks.harness import interleaved, ratio
from mjolnir.model.wiki import Message, WikiEntry
from mjolnir.store.wiki import put_entry
from tests.support.daemon import PREFIX
from tests.support.http_client import exchange

ROUNDS = 60
CONVERSATIONS = 10_000
MESSAGES = 20
WORDS_PER_MESSAGE = 40
VOCABULARY = 50_000


def run(bench):
    daemon = bench.daemon
    daemon.call("GET", "/wiki/search")
    daemon.stop()
    words = fill(daemon.data_dir / "mjolnir-wiki.sqlite3")
    daemon.start()

    with closing(daemon.connect(local=True)) as connection:

        def empty():
            assert exchange(connection, "GET", f"{PREFIX}/sessions/none").status == 404

        def search(text, least):
            found = exchange(connection, "GET", f"{PREFIX}/wiki/search?q={text}").json
            assert len(found["rows"]) >= least, text
            assert all(row["snippet"] for row in found["rows"]), text

        for label, *query in (
            ("a rare word", words[-1], 1),
            ("a word in one of fifteen", words[1000], 20),
            ("the commonest word", words[0], 20),
            ("three words", "+".join([words[5], words[300], words[900]]), 20),
            ("the start of a word", words[1000][:3], 20),
        ):
            yield ratio(label, *interleaved(ROUNDS, partial(search, *query), empty), at_most=20)


def fill(path):
    """Words are as frequent as Zipf's law has it. Gives them, the commonest first."""
    chance = random.Random(0)
    words = [
        "".join(chance.choices(ascii_lowercase, k=chance.randint(4, 9))) for _ in range(VOCABULARY)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def text(length):
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    with closing(sqlite3.connect(path)) as db, db:
        for number in range(CONVERSATIONS):
            facts = {"standing": "archived", "tool": "mjolnir", "title": "Work", "project": "shop"}
            entry = WikiEntry(id=f"{number:032x}", started_ms=number, updated_ms=number, **facts)
            said = [Message(at, "", "agent", text(WORDS_PER_MESSAGE)) for at in range(MESSAGES)]
            put_entry(db, entry, said)
    return words
