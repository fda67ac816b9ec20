"""The short forms of `mj`'s everyday commands, typed in a repository."""

from functools import partial

import pytest

from tests.support import commands
from tests.support.daemon import Daemon
from tests.support.repositories import git
from tests.support.sessions import RemoteSession, scripted_profile, start_session


@pytest.fixture
def ok(shared, project):
    return partial(commands.ok, shared, cwd=project)


@pytest.fixture
def fails(shared, project):
    return partial(commands.fails, shared, cwd=project)


def state_in(listing, session):
    rows = (line.split() for line in listing.splitlines())
    return next((row[1].rstrip(",") for row in rows if row[0] == session.id[:8]), None)


@pytest.mark.slow
def test_a_session_is_named_by_id_or_title_or_not_at_all(shared, project, ok, fails):
    assert "this repository has no session" in fails("diff")
    first = RemoteSession(shared, ok("new", "run: echo 1 > one").strip())
    ok("wait")
    ok("rename", "Mend the parser")
    fork = RemoteSession(shared, ok("fork", first.id[:5]).strip())
    assert fork.get()["title"] == "Mend the parser (fork 1)"
    assert "2 sessions have 'parser'" in fails("diff", "parser")
    assert "name the session" in fails("suspend")

    assert ok("prompt", "mend the PARSER", "say: first") == "first\n"
    latest = shared.mj("diff", "--stat", cwd=project)
    assert f"{first.id[:8]}, the latest of 2" in latest.stderr
    assert "1 file changed, 1 insertion" in latest.stdout
    assert ok("run", "--detach", "-s", "fork 1", "say: second").strip() == fork.id
    assert ok("wait") == "second\n"

    assert "no session is called" in fails("destroy", "fork 1")
    assert "whole title" in fails("forget", "fork 1", "--yes")
    assert fork.id in ok("destroy", "Mend the parser (fork 1)")


@pytest.mark.slow
def test_finished_work_is_listed_until_it_is_read_even_if_suspended(session, ok, fails):
    session.answer("run: echo kept > file")
    assert state_in(ok("ps"), session) == state_in(ok("sessions"), session) == "finished"
    ok("suspend", "-y")
    assert state_in(ok("ps"), session) == "finished"
    assert ok("fetch", "--path", "file", "--stdout") == "kept\n"
    assert f"Next: mj resume {session.id[:8]}" in fails("run", "-c", "more")
    assert "+kept" in ok("diff")
    assert (state_in(ok("ps"), session), state_in(ok("sessions"), session)) == (None, "suspended")


@pytest.mark.slow
def test_a_short_answer_is_enough(session, ok, fails):
    assert "no open question" in fails("respond", "yes")
    for prompt, typed, said in (("ask", "Ada", "hello Ada"), ("permit", "no", "deny")):
        turn = session.prompt(prompt)
        session.until(status="waiting")
        assert state_in(ok("ps"), session) == state_in(ok("sessions"), session) == "waiting"
        ok("respond", typed)
        assert said in session.wait(turn)["final_message"]


def test_the_queue_is_listed_edited_and_thinned(session, ok, fails, tmp_path):
    running = session.prompt(f"until: {tmp_path}/never")
    first, second = (session.prompt(text, queue=True) for text in ("say: a", "say: b"))
    listed = ok("queue", "--edit", first, "say: c", "--remove", second)
    assert [line.split() for line in listed.splitlines()[1:]] == [[str(first), "say:", "c"]]
    assert "not in the queue" in fails("queue", "--remove", running)
    ok("interrupt-turn", "--turn", running)
    assert ok("wait", "--turn", first) == "c\n"


def test_errors_use_the_words_that_were_typed(session, fails, tmp_path):
    (tmp_path / "nuls").write_bytes(bytes(100))
    assert "nuls is not UTF-8 text" in fails("prompt", "--prompt-file", tmp_path / "nuls")
    assert "no turn 99999" in fails("wait", "--turn", 99999, timeout=30)
    assert "--timeout must be from 1" in fails("wait", "--timeout", 0)
    assert "--at requires --bundle" in fails(
        "new", "--profile=scripted", "--workspace=tests", "--at", "0" * 40
    )
    assert "TITLE is empty" in fails("rename", " ")


@pytest.mark.slow
def test_a_conflict_offers_a_merge_with_markers(session, project, ok, fails):
    session.answer("run: echo theirs > README.md; echo new > new; printf 'a\\0' > image")
    (project / "README.md").write_text("mine\n")
    (project / "image").write_bytes(b"b\0")
    assert f"mj apply {session.id[:8]} --merge" in fails("apply")
    assert "image cannot be merged as text" in fails("apply", "--send-back")
    assert not (project / "new").exists()

    left = fails("apply", "--merge")
    assert "README.md has conflict markers" in left
    assert "image is as you had it" in left
    marked = "<<<<<<< your checkout\nmine\n=======\ntheirs\n>>>>>>> the session\n"
    files = [(project / name).read_text() for name in ("README.md", "new", "image")]
    assert files == [marked, "new\n", "b\0"]
    (project / "README.md").write_text("both\n")
    assert "Nothing to apply" in ok("apply")


@pytest.mark.slow
def test_a_conflict_is_sent_back_and_only_a_finished_merge_is_taken(tmp_path, project):
    script = tmp_path / "turn.sh"
    with Daemon(tmp_path / "daemon", scripted_profile("a", f"always=run: sh {script}")) as daemon:
        session = start_session(daemon, project, profile_id="a")
        script.write_text("echo theirs > README.md")
        session.answer("work")
        (project / "README.md").write_text("mine\n")

        script.write_text("true")
        said = commands.fails(daemon, "apply", "--send-back", cwd=project)
        assert "still has conflict markers" in said
        assert (project / "README.md").read_text() == "mine\n"

        assert "still has conflict markers" in commands.fails(
            daemon, "apply", "--merge", cwd=project
        )

        script.write_text("sed -i '/^[<=>]/d' README.md; sort -uo README.md README.md")
        session.answer("settle them")
        taken = daemon.mj("apply", "--send-back", cwd=project)
        assert (project / "README.md").read_text() == "mine\ntheirs\n", taken.stderr
        earlier = taken.stderr.partition("`git show ")[2].partition("`")[0]
        assert git(project, "show", earlier).strip() == "mine"
        assert "Nothing to apply" in commands.ok(daemon, "apply", cwd=project)
