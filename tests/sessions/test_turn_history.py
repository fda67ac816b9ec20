"""Seeing one turn alone, rewinding, forking from a turn and bisecting, through a real daemon."""

import json
import os

import pytest

from tests.support.repositories import commit, contents, git, make_repository, write
from tests.support.running_targets import fleet_of
from tests.support.sessions import (
    MESSY_WORK,
    RemoteSession,
    scripted_profile,
    start_session,
    state_of,
)

AUTHOR = "-c user.name=Test -c user.email=test@example.invalid"
DESTRUCTIVE = (
    "run: git add -A && git commit -qm all"
    " && git reset -q --hard $(git rev-list --max-parents=0 HEAD) && git commit -q --amend -m new"
    " && git for-each-ref --format='delete %(refname)' refs/remotes"
    " | git update-ref --no-deref --stdin"
    " && git stash clear && git reflog expire --expire=now --all && git gc -q --prune=now"
)


def run(session, text):
    turn = session.prompt(text)
    assert session.wait(turn)["outcome"] == "finished"
    return turn


def changed(session, turn):
    reply = session.request("GET", f"/diff?turn_id={turn}")
    assert reply.status == 200, reply.body
    lines = reply.body.decode().splitlines()
    return [line.split(" b/")[-1] for line in lines if line.startswith("diff --git")]


def work_of(directory):
    head = git(directory, "log", "--format=%H %s"), git(directory, "branch", "--show-current")
    return contents(directory), git(directory, "status", "--porcelain=v2"), head


def refusal(session, path, **body):
    reply = session.request("POST", path, body)
    return reply.status, reply.json["error"]


def test_each_turn_has_its_own_changes_and_an_edit_by_hand_belongs_to_none(session):
    first = run(session, "run: echo one > a.txt")
    assert changed(session, first) == ["a.txt"]
    write(session.directory, {"by-hand.txt": "mine\n"})
    quiet = run(session, "say: nothing")
    last = run(
        session, "run: echo two >> a.txt && git add a.txt && git commit -qm a && rm README.md"
    )
    assert [changed(session, each) for each in (quiet, last)] == [[], ["README.md", "a.txt"]]
    assert "\n one\n+two\n" in session.get(f"/diff?turn_id={last}&json=true")["diff"]
    listed = session.get("/turns")["turns"]
    assert [(each["turn_id"], each["files"], each["outcome"]) for each in listed] == [
        (first, ["a.txt"], "finished"),
        (quiet, [], "finished"),
        (last, ["README.md", "a.txt"], "finished"),
    ]
    assert listed[1]["prompt"] == "say: nothing"


def test_queued_turns_are_told_apart_in_a_checkout_of_any_size(shared, project):
    write(project, {f"many/{number}": "" for number in range(600)})
    git(project, "add", ".")
    git(project, "commit", "--quiet", "--message", "Many")
    session = start_session(shared, project)
    turns = [session.prompt(f"run: touch {name}", queue=True) for name in "abc"]
    session.wait()
    assert [changed(session, each) for each in turns] == [["a"], ["b"], ["c"]]
    # A prompt is not answered for while it waits for the record, when it would seem idle.
    turn = session.prompt("until: never")
    assert session.get()["chat_phase"] == "running"
    session.post("/interrupt-turn")
    assert session.wait(turn)["outcome"] == "cancelled"


@pytest.mark.slow
def test_the_agent_sees_nothing_of_the_record_and_cannot_remove_it(session):
    refs = git(session.directory, "for-each-ref")
    run(session, "run: echo one > a.txt")
    assert git(session.directory, "for-each-ref") == refs
    assert git(session.directory, "status", "--porcelain", "--ignored") == "?? a.txt"
    run(session, MESSY_WORK)
    before = work_of(session.directory)
    bad = run(session, DESTRUCTIVE)
    after = work_of(session.directory)
    session.post("/rewind", before_turn_id=bad)
    assert work_of(session.directory) == before
    git(session.directory, "fsck", "--connectivity-only")
    session.post("/rewind", undo=True)
    assert work_of(session.directory) == after


@pytest.mark.slow
def test_a_rewind_takes_the_conversation_back_and_an_undo_returns(session):
    run(session, "run: echo one > a.txt")
    before = work_of(session.directory)
    bad = run(session, "run: git checkout -qb side && git add -A && git commit -qm a && echo 2 > b")
    write(session.directory, {"by-hand.txt": "mine\n"})
    after = work_of(session.directory)

    assert session.post("/rewind", before_turn_id=bad) == {"conversation": "home", "notices": []}
    assert work_of(session.directory) == before
    assert session.answer("recall") == "run: echo one > a.txt | recall"
    marks = [item["abandoned"] for item in session.items("user")]
    assert marks == [False, True, False]

    session.post("/rewind", undo=True)
    assert work_of(session.directory) == after
    recalled = session.answer("recall")
    assert "side" in recalled
    assert recalled.count("recall") == 1
    assert [each["abandoned"] for each in session.get("/turns")["turns"]] == [0, 0, 1, 0]


@pytest.mark.slow
def test_an_agent_with_a_shared_home_is_told_of_the_earlier_turns_only(own, project, tmp_path):
    own.configure(f'{scripted_profile("housed")}home = "{tmp_path}"\n')
    session = start_session(own, project, profile_id="housed", prompt="say: marmalade")
    bad = run(session, "say: anchovies")
    assert session.post("/rewind", before_turn_id=bad)["conversation"] == "summary"
    run(session, "say: next")
    recalled = session.answer("recall")
    assert "marmalade" in recalled
    assert "anchovies" not in recalled


def test_a_rewind_never_touches_what_it_could_not_bring_back(shared, project):
    write(project, {".gitignore": ".env\nout\n"})
    git(project, "add", ".")
    git(project, "commit", "--quiet", "--message", "Ignore")
    session = start_session(shared, project, prompt="run: echo key > .env; echo 1 > dist; touch d")
    bad = run(
        session,
        "run: echo dist > .gitignore; echo 2 > dist; rm d; mkdir d; touch d/dist d/new"
        "; truncate -s 30M big.bin",
    )
    done = session.post("/rewind", before_turn_id=bad)
    directory = session.directory
    assert (directory / ".gitignore").read_text() == ".env\nout\n"
    assert [(directory / name).read_text() for name in (".env", "dist")] == ["key\n", "2\n"]
    assert (directory / "big.bin").stat().st_size == 30 * 2**20
    assert os.listdir(directory / "d") == ["dist"]
    assert done["notices"] == ["The rewind left these as they are: big.bin, d, dist."]


@pytest.mark.slow
@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_unfinished_operation_comes_back_and_can_be_finished(session, operation):
    directory = session.directory
    git(directory, "checkout", "--quiet", "-b", "side")
    commit(directory, {"README.md": "theirs\n", "clean": "merged\n"})
    git(directory, "checkout", "--quiet", "main")
    commit(directory, {"README.md": "ours\n"})
    finish = f"echo both > README.md; git add .; git -c core.editor=true {operation} --continue"

    def state():
        return work_of(directory), git(directory, "status"), git(directory, "rev-parse", "main")

    clean, began = state(), run(session, f"run: git {operation} side; true")
    conflicted, ended = state(), run(session, f"run: {finish}")
    finished = state()
    assert "both modified" in conflicted[1]
    session.suspend()
    session.resume()
    for body, expected in [
        ({"before_turn_id": ended}, conflicted),
        ({"undo": True}, finished),
        ({"undo": True}, conflicted),
        ({"before_turn_id": began}, clean),
        ({"undo": True}, conflicted),
    ]:
        session.post("/rewind", **body)
        assert state() == expected
    run(session, f"run: {finish}")
    assert git(directory, "status") == finished[1]
    assert git(directory, "branch", "--contains", "side", "main") == "* main"


def test_a_turn_that_left_a_conflict_unresolved_can_be_rewound(session):
    directory = session.directory
    git(directory, "checkout", "--quiet", "-b", "side")
    commit(directory, {"README.md": "theirs\n"})
    git(directory, "checkout", "--quiet", "main")
    commit(directory, {"README.md": "ours\n"})
    git(directory, "merge", "side", check=False)
    before = work_of(directory), git(directory, "status")
    assert "both modified" in before[1]
    session.post("/rewind", before_turn_id=run(session, "run: echo attempt > README.md"))
    assert (work_of(directory), git(directory, "status")) == before


@pytest.mark.slow
@pytest.mark.parametrize("removal", ["git rm -qf lib", "rm -rf lib"])
def test_a_submodule_that_was_removed_comes_back(shared, project, tmp_path, removal):
    git(project, "submodule", "add", make_repository(tmp_path / "lib"), "lib")
    git(project, "commit", "--quiet", "--message", "Add lib")
    session = start_session(shared, project)
    first = run(session, f"run: cd lib; touch x; git add x; git {AUTHOR} commit -qm x; echo 2 > y")
    before = git(session.directory, "status", "--porcelain=v2"), work_of(session.directory / "lib")
    bad = run(session, f"run: {removal}")
    assert "lib/y" in changed(session, first)
    assert session.post("/rewind", before_turn_id=bad)["notices"] == []
    after = git(session.directory, "status", "--porcelain=v2"), work_of(session.directory / "lib")
    assert after == before
    session.suspend()


@pytest.mark.slow
def test_a_failure_that_was_rewound_no_longer_needs_anyone(session):
    failed = session.turn("stop: refusal")["turn_id"]
    session.post("/rewind", before_turn_id=failed)
    assert session.get()["status"] == "ready"
    waited = session.wait()
    assert (waited["outcome"], waited.get("turn_id")) == ("finished", None)
    session.post("/rewind", undo=True)
    assert (session.get()["status"], session.wait()["turn_id"]) == ("failed", failed)


def test_a_rewind_that_is_refused_midway_leaves_the_session_as_it_was(session):
    turn = run(session, "run: touch a; git add a; git commit -qm a")
    (lock := session.directory / ".git" / "index.lock").touch()
    status, why = refusal(session, "/rewind", before_turn_id=turn)
    assert (status, "cleaning up" in why) == (409, False), why
    assert (session.get()["status"], session.wait()["turn_id"]) == ("finished", turn)
    lock.unlink()
    session.post("/rewind", before_turn_id=turn)
    assert not (session.directory / "a").exists()


@pytest.mark.slow
def test_a_shell_remembers_nothing_and_a_plain_directory_has_no_record(shared, tmp_path):
    (tmp_path / "plain").mkdir()
    plain = start_session(shared, tmp_path / "plain")
    _, why = refusal(plain, "/rewind", before_turn_id=run(plain, "say: one"))
    assert why.endswith("the directory has no Git")
    shell = start_session(shared, make_repository(tmp_path / "git"), profile_id="shell")
    shell.post("/rewind", before_turn_id=run(shell, "touch a"))
    assert shell.post("/rewind", undo=True)["conversation"] == "none"


def test_a_damaged_record_holds_up_no_prompt(session):
    run(session, "run: touch a")
    session.get("/turns")
    for note in session.worker_directory.glob("history/*/last"):
        note.write_text('{"cut": "short"}')
    run(session, "run: touch b")
    run(session, "say: still here")
    assert any("were not recorded" in text for text in session.texts("system"))


def test_files_come_back_byte_for_byte_whatever_their_names_and_kinds(session):
    run(
        session,
        "run: echo '* text=auto' > .gitattributes; printf 'a\\r\\nb\\r\\n' > crlf.txt"
        "; echo x > \"$(printf 'caf\\351\\n:*')\"; echo x > run.sh; chmod +x run.sh; mkdir d"
        "; echo x > d/f; ln -s d link",
    )
    before = work_of(session.directory)
    bad = run(session, "run: rm -r crlf.txt caf* d link; echo file > d; mkdir link; touch link/f")
    session.post("/rewind", before_turn_id=bad)
    assert work_of(session.directory) == before


def test_a_checkpoint_holds_a_file_once_and_its_history_still_has_it(session):
    random = "head -c 200000 /dev/urandom >"
    run(session, f"run: {random} kept.bin && git add . && git commit -qm a && {random} loose.bin")
    before = work_of(session.directory)
    assert 400_000 < session.post("/checkpoint")["bytes"] < 440_000
    session.suspend()
    session.resume()
    last = run(session, f"{DESTRUCTIVE} && rm -f *.bin")
    session.post("/rewind", before_turn_id=last)
    assert work_of(session.directory) == before


@pytest.mark.slow
def test_the_history_outlasts_a_suspend_and_a_killed_worker(session):
    first = run(session, MESSY_WORK)
    before = work_of(session.directory)
    bad = run(session, "run: git reset -q --hard HEAD~1 && git clean -fdq")
    session.suspend()
    assert "c.txt" in changed(session, first)
    assert refusal(session, "/rewind", before_turn_id=bad) == (
        409,
        "this session is suspended; resume it, and then rewind it",
    )
    session.resume()
    session.worker.kill()
    session.post("/rewind", before_turn_id=bad)
    assert work_of(session.directory) == before
    assert session.answer("recall") == f"{MESSY_WORK} | recall"


@pytest.mark.slow
def test_a_fork_from_a_turn_leaves_its_parent_alone(shared, session):
    run(session, MESSY_WORK)
    before = work_of(session.directory)
    bad = run(session, "run: git commit -qam more && touch later")
    parent = state_of(session.directory)
    made = shared.mj("fork", "-s", session.id, "--before", str(bad))
    fork = RemoteSession(shared, made.stdout.strip())
    assert work_of(fork.directory) == before
    assert fork.texts("user") == [MESSY_WORK]
    assert fork.answer("recall") == f"{MESSY_WORK} | recall"
    assert state_of(session.directory) == parent
    assert refusal(fork, "/rewind", undo=True) == (409, "this session has not been rewound")


@pytest.mark.slow
def test_what_cannot_be_rewound_is_refused_with_the_reason(session):
    done = run(session, "say: one")
    assert refusal(session, "/rewind", before_turn_id=9999) == (
        404,
        "this session has no turn 9999",
    )
    assert refusal(session, "/rewind")[0] == 400
    running = session.prompt("until: never")
    session.until(chat_phase="running")
    assert f"turn {running} is still running" in refusal(session, "/rewind", before_turn_id=done)[1]
    assert session.request("GET", f"/diff?turn_id={running}").status == 409
    session.post("/interrupt-turn")


@pytest.mark.slow
def test_mj_finds_the_turn_that_broke_a_check_and_undoes_it(shared, session):
    def mj(*arguments):
        return shared.mj(*arguments, "-s", session.id)

    run(session, "run: touch early")
    run(session, "run: echo 'grep good value' > test.sh; echo good > value")
    bad = run(session, "run: echo bad > value")
    run(session, "run: touch late")
    before = state_of(session.directory)
    found = mj("bisect", "--check", "touch litter; sh test.sh")
    assert (found.returncode, found.stdout) == (0, f"Turn {bad} broke the check.\n")
    assert state_of(session.directory) == before
    passing = mj("bisect", "--check", "true", "--json")
    assert (passing.returncode, json.loads(passing.stdout)["outcome"]) == (1, "passes")
    assert "-good\n+bad\n" in mj("diff", "--turn", str(bad)).stdout
    assert mj("rewind", "--before", str(bad)).stdout.startswith(f"Rewound to before turn {bad}.")
    assert mj("log").stdout.splitlines()[3].split()[:5] == [
        *(str(bad), "finished", "(abandoned)", "-", "value")
    ]
    assert "user (abandoned)\nrun: touch late" in mj("transcript").stdout


@pytest.mark.parametrize("kind", ["sandbox", "openssh"])
@pytest.mark.slow
def test_it_works_on_other_targets_and_outlasts_a_move(kind, tmp_path, project):
    with fleet_of(tmp_path, kind) as fleet:
        daemon = fleet.daemon
        session = start_session(daemon, project, target_id=kind, prompt="run: echo good > value")
        bad = run(
            session,
            f"run: echo bad > value; git add value; git {AUTHOR} commit -qm bad",
        )
        assert changed(session, bad) == ["value"]
        assert session.post("/bisect", command="grep good value")["turn_id"] == bad
        assert session.post("/rewind", before_turn_id=bad)["conversation"] == "home"
        assert session.answer("run: cat value; git status --short") == "good\n?? value\n"
        session.post("/move", target_id="localhost")
        session.until(lifecycle="live", target_id="localhost")
        session.post("/rewind", undo=True)
        assert git(session.directory, "show", "HEAD:value") == "bad"
