import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from twisted.internet.defer import maybeDeferred

from mjolnir.model.errors import Failed
from mjolnir.model.wiki import Message, Query, WikiEntry
from mjolnir.store.wiki import MIGRATIONS, forget_entries, matching_entries, put_entry
from mjolnir.wiki import excerpts
from mjolnir.wiki.index import Index
from mjolnir.wiki.managed import ManagedConversations
from mjolnir.wiki.service import Wiki
from mjolnir.wiki.updater import IndexUpdater
from tests.support.memory import Journal, result_of


def entry(name="a", updated_ms=1):
    facts = {"standing": "native", "tool": "codex", "title": "Title", "project": "shop"}
    return WikiEntry(id=name, started_ms=0, updated_ms=updated_ms, **facts)


def messages(*texts):
    return [Message.of(position, "", "user", text) for position, text in enumerate(texts)]


def new_index():
    db = sqlite3.connect(":memory:")
    db.executescript("PRAGMA foreign_keys = ON;" + "".join(MIGRATIONS))
    return db


def found(db, text):
    return [each.id for each in matching_entries(db, Query.of(text), 20)]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("ÉCOLE timeout", True),
        ("e\u0301cole", True),
        ("shop title", True),
        ("time", True),
        ("time école", False),
        ('"timeout', True),
        ("-timeout*", True),
        ("timeout NOT école", True),
        ("timeout OR absent", False),
        ("text:timeout", False),
        ("parse_args.py", True),
        ("args_parse", False),
        ("数据库", True),
        ("库数", False),
        ('" * (', False),
        ("", True),
    ],
)
def test_search_text_is_only_text(text, matches):
    with closing(new_index()) as db:
        said = (
            "A \x1b[1mtimeout\x1b[0m in parse_args.py",
            "Not\0 the école \ud800",
            "修复数据库连接",
        )
        put_entry(db, entry(), messages(*said))
        assert found(db, text) == ["a"] * matches


@settings(max_examples=60)
@given(st.text(max_size=30), st.text(max_size=30))
def test_any_text_can_be_sought_and_what_is_forgotten_leaves_no_word(first, second):
    with closing(new_index()) as db:
        put_entry(db, entry(), messages(first))
        put_entry(db, entry(updated_ms=2), messages(second, first))
        assert found(db, second) in ([], ["a"])
        forget_entries(db, ["a"])
        db.execute("CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row)")
        assert db.execute("SELECT * FROM vocabulary").fetchall() == []


def test_the_most_recently_active_comes_first():
    with closing(new_index()) as db:
        for name, at_ms in (("a", 5), ("b", 9), ("c", 5), ("a", 10)):
            put_entry(db, entry(name, at_ms), messages("word"))
        assert found(db, "word") == found(db, "") == ["a", "b", "c"]


def test_hits_come_with_their_neighbours_and_count_the_rest():
    said = messages(
        "0", "1", "2 needle", "3", "4", "5", "é" * 99 + " Needles " + "y" * 99, "7", "8"
    )
    hits = excerpts.hits(said, len(said), Query.of("needle"), 1, 40)
    assert [block.omitted_before for block in hits.blocks] == [1, 0, 0, 1, 0, 0]
    assert hits.omitted_after == 1
    long = hits.blocks[4]
    assert (len(long.text), long.truncated) == (40, True)
    assert [long.text[start:end] for start, end in long.hits] == ["Needles"]


@pytest.mark.parametrize("limit", [300, 2000])
def test_a_brief_keeps_the_task_and_the_ending(limit):
    said = messages("The task\n**Agent**", *(f"Step {n} " + "x" * 50 for n in range(99)), "The end")
    brief = excerpts.brief(entry(), said[0], reversed(said), limit)
    assert len(brief) <= limit
    assert "> The task\n> **Agent**\n\n*Earlier messages are left out.*" in brief
    assert brief.endswith("> The end")


class Parts:
    def __init__(self, memory, path):
        self.index = Index(str(path), maybeDeferred, maybeDeferred)
        self.managed = ManagedConversations(memory.database, memory.feed, self.index)
        self.follower = IndexUpdater(memory.clock, self.managed, memory.feed.changed)
        self.wiki = Wiki(memory.clock, self.index, [self.follower])

    def search(self, text):
        return result_of(self.wiki.search(Query.of(text), 20))

    def close(self):
        self.index.close()


def test_a_turn_writes_nothing_and_an_idle_wiki_sets_no_timer(memory, tmp_path):
    session, journal = memory.add_session(), Journal()
    with closing(Parts(memory, tmp_path / "wiki")) as parts:
        parts.follower.start()
        assert memory.clock.getDelayedCalls() == []
        result_of(session.store([*journal.begun("task"), journal.said("A mar")]))
        assert result_of(parts.index.read(found, "task")) == []
        memory.clock.advance(3600)
        assert result_of(parts.index.read(found, "task")) == [session.id]
        assert memory.clock.getDelayedCalls() == []

        result_of(session.store([journal.said("mot"), journal.said("Hmm", role="thought")]))
        [match], _ = parts.search("marmot")
        assert (match.snippet, match.entry.messages) == ("A marmot", 2)


def test_a_newer_index_is_left_alone(memory, tmp_path):
    with closing(sqlite3.connect(tmp_path / "wiki")) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 99")
    before = (tmp_path / "wiki").read_bytes()
    with closing(Parts(memory, tmp_path / "wiki")) as parts:
        rows, status = parts.search("word")
    assert (rows, status.state) == ([], "version_mismatch")
    assert (tmp_path / "wiki").read_bytes() == before


def test_a_damaged_index_is_named(memory, tmp_path):
    (tmp_path / "wiki").write_text("not a database" * 100)
    with (
        closing(Parts(memory, tmp_path / "wiki")) as parts,
        pytest.raises(Failed, match=f"{tmp_path}/wiki could not be used"),
    ):
        parts.search("word")
