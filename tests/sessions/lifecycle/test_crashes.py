"""The daemon, or the worker, is killed at every step of every operation, forwards and backwards.

The steps are read from the daemon's own chains. By default the victim dies just after each step,
and each stage fails at its last one. MJ_TEST_THOROUGH=1 adds the moment before, and a failure at
every step.
"""

from uuid import uuid4

import pytest

from tests.support.crashing_daemon import LOST, THOROUGH, CrashingDaemon
from tests.support.daemon import wait_until
from tests.support.leftovers import assert_tidy
from tests.support.repositories import contents, git, make_repository
from tests.support.sessions import (
    MESSY_WORK,
    RemoteSession,
    creation,
    quirky_profiles,
    start_session,
    state_of,
)

MOMENTS = ("before", "after") if THOROUGH else ("after",)
ACKNOWLEDGED = {"acknowledge_unpublished_work": True}

pytestmark = pytest.mark.timeout(1800 if THOROUGH else 400)


@pytest.fixture(scope="module", params=["daemon", "worker"])
def victim(request):
    return request.param


@pytest.fixture(scope="module")
def crashing(tmp_path_factory):
    with CrashingDaemon(tmp_path_factory.mktemp("crashing"), quirky_profiles()) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def daemon(crashing):
    """Sessions that a test makes for itself are destroyed afterwards."""
    earlier = sessions_of(crashing)
    yield crashing
    for session in sessions_of(crashing, but=earlier):
        session.destroy()
    assert_tidy(crashing)


@pytest.fixture(scope="module")
def work(crashing, victim, tmp_path_factory):
    """One session goes through every operation."""
    work = Work(crashing, tmp_path_factory.mktemp("work"))
    yield work
    work.session.destroy()
    assert_tidy(crashing)


class Work:
    """A session with something of every kind to lose."""

    def __init__(self, daemon, directory):
        self.project, self._log = make_repository(directory / "project"), directory / "ran"
        self.session = start_session(daemon, self.project, prompt=MESSY_WORK)
        self.state = state_of(self.session.directory)
        self._queued = {}
        self._log.touch()
        # So that no automatic one is due.
        self.session.post("/checkpoint")

    def elsewhere(self, field):
        """The body of a move that changes this field."""
        one, other = {"profile_id": ("scripted", "twin"), "target_id": ("localhost", "second")}[
            field
        ]
        return {field: other if self.session.get()[field] == one else one, "queue": "start"}

    def queue_behind_a_turn(self):
        self.session.prompt("until: never")
        self.session.until(chat_phase="running")
        name = uuid4().hex
        self._queued[name] = self.session.prompt(f"run: echo {name} >> {self._log}", queue=True)

    def check(self, victim, lifecycle="live"):
        session, settled = self.session, self.session.wait()
        assert settled["session"]["lifecycle"] == lifecycle, settled
        assert_tidy(session.daemon)
        if lifecycle == "suspended":
            session.resume()
        assert session.answer("recall").startswith(MESSY_WORK)
        assert state_of(session.directory) == self.state
        begun = session.texts("user")
        for name, turn in self._queued.items():
            ended, runs = session.wait(turn), self._log.read_text().count(name)
            assert sum(name in text for text in begun) == 1
            # A worker may die with the turn that it has just begun.
            allowed = [("finished", 1)]
            if victim == "worker":
                allowed += [(cut, count) for cut in ("error", "cancelled") for count in (0, 1)]
            assert (ended["outcome"], runs) in allowed, ended


def sessions_of(daemon, but=()):
    listed = daemon.call("GET", "/sessions")["sessions"]
    return [session for each in listed if (session := RemoteSession(daemon, each["id"])) not in but]


def forwards(daemon, kind):
    steps = [step for stage in daemon.chains[kind] for step in stage]
    return [f"{moment} {kind}/{step}" for step in steps for moment in MOMENTS]


def failures(daemon, kind):
    """For a step that is to fail: its stage's number, its name, and the points on the way back."""
    for number, stage in enumerate(daemon.chains[kind]):
        steps = list(stage)
        for end in range(1 if THOROUGH else len(steps), len(steps) + 1):
            undone = [step for step in steps[:end] if stage[step]]
            points = [f"{moment} undoing {kind}/{step}" for step in undone for moment in MOMENTS]
            yield number, f"{kind}/{steps[end - 1]}", points


def ask(session, path, **body):
    reply = session.request("POST", path, body)
    assert reply.status in (202, LOST), reply.body
    return session.wait()


def succeeded(settled):
    assert not settled["session"]["has_error"], settled


def create(daemon, project):
    body, earlier = creation(daemon, project, prompt="run: echo ran >> log"), sessions_of(daemon)
    assert daemon.request("POST", "/sessions", body).status in (201, LOST)
    [session] = sessions_of(daemon, but=earlier)
    return session, session.wait()


def test_every_kind_of_operation_is_struck_here(crashing):
    # `clean_up` takes one step, which is a part of suspend's `release`.
    lifecycles = {"create", "suspend", "resume", "move", "restart", "destroy", "clean_up"}
    # Its steps are those that end `create`.
    lifecycles |= {"set_up"}
    # The last two are struck in tests/sessions/landing. `commit_work` is how `try_landing` begins.
    lifecycles |= {"rewind", "fork", "commit_work", "sync", "try_landing"}
    # These need another machine, and their steps are those of `resume`, `checkpoint` or `destroy`.
    remote = {"rescue", "export_saved_branch", "abandon"}
    # These are struck in tests/delegation.
    helpers = {"join", "park", "wake", "dismiss"}
    # And these in tests/adoption.
    adoption = {"import", "handoff"}
    assert set(crashing.chains) == lifecycles | remote | helpers | adoption | set(SIDE_OPERATIONS)


@pytest.mark.slow
def test_a_launch_is_finished(daemon, project, victim):
    with daemon.striking(victim, forwards(daemon, "create")):
        session, settled = create(daemon, project)
    assert settled["session"]["lifecycle"] == "live", settled
    assert session.texts("user") == ["run: echo ran >> log"]
    runs = session.answer("run: touch log; wc -l < log").strip()
    assert (settled["outcome"], runs) == ("finished", "1") or (
        victim == "worker" and settled["outcome"] == "error" and runs in ("0", "1")
    )
    assert_tidy(daemon)


@pytest.mark.slow
def test_a_launch_that_fails_is_undone(daemon, project, victim):
    for stage, failing, points in failures(daemon, "create"):
        with daemon.striking(victim, points, failing):
            session, settled = create(daemon, project)
        assert "made to fail" in settled["message"]
        assert settled["session"]["lifecycle"] == ("failed", "live", "live")[stage]
        assert_tidy(daemon)
        if stage:
            session.answer("say: still here")
        session.destroy()


@pytest.mark.slow
def test_suspend_and_resume_are_finished(daemon, work, victim):
    work.queue_behind_a_turn()
    with daemon.striking(victim, forwards(daemon, "suspend")):
        succeeded(ask(work.session, "/suspend", **ACKNOWLEDGED))
    assert_tidy(daemon)
    with daemon.striking(victim, forwards(daemon, "resume")):
        succeeded(ask(work.session, "/resume"))
    work.check(victim)


@pytest.mark.slow
@pytest.mark.parametrize("field", [None, "profile_id", "target_id"])
def test_a_restart_or_a_move_is_finished(daemon, work, victim, field):
    kind, body = ("move", work.elsewhere(field)) if field else ("restart", {})
    work.queue_behind_a_turn()
    with daemon.striking(victim, forwards(daemon, kind)):
        settled = ask(work.session, f"/{kind}", **body)
    succeeded(settled)
    assert field is None or settled["session"][field] == body[field]
    work.check(victim)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "rests"),
    [
        ("suspend", ["live", "suspended"]),
        ("resume", ["suspended", "live"]),
        ("restart", ["live"]),
        ("move", ["live", "suspended", "live"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_operation_that_fails_is_undone(daemon, work, victim, kind, rests):
    session = work.session
    for stage, failing, points in failures(daemon, kind):
        work.queue_behind_a_turn()
        body = ACKNOWLEDGED if kind == "suspend" else {}
        if kind == "move":
            body = work.elsewhere("profile_id")
        if kind == "resume":
            session.suspend()
        with daemon.striking(victim, points, failing):
            assert session.request("POST", f"/{kind}", body).status in (202, LOST)
            wait_until(lambda: session.get()["lifecycle"] not in ("starting", "suspending"))
        assert "made to fail" in session.get()["error"], failing
        if failing in ("move/check-destination", "restart/check-agent"):
            # The agent had not been stopped yet.
            session.post("/interrupt-turn")
        work.check(victim, rests[stage])


def bad_turn(work):
    turn = work.session.prompt("run: git commit -qam bad && rm untracked.bin && touch anchovies")
    assert work.session.wait(turn)["outcome"] == "finished"
    return turn


@pytest.mark.slow
def test_a_rewind_is_finished_or_undone_with_files_and_conversation_together(daemon, work, victim):
    session, turn = work.session, bad_turn(work)
    bad = state_of(session.directory)
    # After the next step, which rewinds the conversation, nothing is put back.
    points = [
        f"{moment} undoing rewind/{step}"
        for step in ("park", "restore-files")
        for moment in MOMENTS
    ]
    with daemon.striking(victim, points, "rewind/restore-files"):
        assert session.request("POST", "/rewind", {"before_turn_id": turn}).status in (500, LOST)
        session.until(lifecycle="live")
    assert state_of(session.directory) == bad
    assert "anchovies" in session.answer("recall")
    with daemon.striking(victim, forwards(daemon, "rewind")):
        assert session.request("POST", "/rewind", {"before_turn_id": turn}).status in (200, LOST)
        succeeded(session.wait())
    assert "anchovies" not in session.answer("recall")
    work.check(victim)


@pytest.mark.slow
def test_a_fork_from_a_turn_is_finished(daemon, work, victim):
    earlier, turn = sessions_of(daemon), bad_turn(work)
    with daemon.striking(victim, forwards(daemon, "fork")):
        assert work.session.request("POST", "/fork", {"before_turn_id": turn}).status in (201, LOST)
        [fork] = sessions_of(daemon, but=earlier)
        succeeded(fork.wait())
    assert "anchovies" not in fork.answer("recall")
    assert state_of(fork.directory) == work.state
    work.session.post("/rewind", before_turn_id=turn)


@pytest.mark.slow
def test_a_destroy_that_fails_can_be_asked_for_again(daemon, project, victim):
    session = start_session(daemon, project)
    for _, failing, points in failures(daemon, "destroy"):
        with daemon.striking(victim, points, failing):
            assert "made to fail" in ask(session, "/destroy")["message"]
    session.destroy()


@pytest.mark.slow
def test_a_fork_is_finished_and_then_destroyed_with_its_parent_untouched(daemon, work, victim):
    earlier = sessions_of(daemon)
    with daemon.striking(victim, forwards(daemon, "resume")):
        assert work.session.request("POST", "/fork", {}).status in (201, LOST)
        [fork] = sessions_of(daemon, but=earlier)
        succeeded(fork.wait())
    assert fork.answer("recall") == work.session.answer("recall")
    assert state_of(fork.directory) == work.state
    with daemon.striking(victim, forwards(daemon, "destroy")):
        assert fork.request("POST", "/destroy").status in (202, LOST)
        wait_until(lambda: fork.request("GET").status == 404, "the fork to go")
    work.check(victim)


def checkpoint(work):
    return work.session.request("POST", "/checkpoint")


def export_branch(work):
    reply = work.session.request("POST", "/export", {"kind": "branch", "branch": "out"})
    assert reply.status != 200 or git(work.project, "show", "out:c.txt") == "committed"
    return reply


def export_bundle(work):
    reply = work.session.request("POST", "/export", {"kind": "bundle"})
    assert reply.status != 200 or reply.body.startswith(b"# v2 git bundle")
    return reply


def upload(work):
    reply = work.session.request("PUT", "/files?path=up&overwrite=true", b"whole")
    uploaded = work.session.directory / "up"
    if reply.status == 200 or uploaded.exists():
        assert uploaded.read_bytes() == b"whole"
        uploaded.unlink()
    return reply


def apply(work):
    project, before = work.project, contents(work.project)
    reply = work.session.request("POST", "/apply", {"directory": str(project)})
    if reply.status == 200 or contents(project) != before:
        assert contents(project) == contents(work.session.directory)
        git(project, "checkout", ".")
        git(project, "clean", "--force")
    return reply


SIDE_OPERATIONS = {f.__name__: f for f in (checkpoint, export_branch, export_bundle, upload, apply)}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SIDE_OPERATIONS)
def test_a_side_operation_is_done_or_undone_and_can_be_asked_for_again(daemon, work, victim, kind):
    def attempt():
        reply = SIDE_OPERATIONS[kind](work)
        assert work.session.wait()["outcome"] == "finished"
        assert_tidy(daemon)
        return reply

    points = forwards(daemon, kind)
    if kind in ("export_bundle", "apply") and not THOROUGH:
        # They begin with the steps of a checkpoint, and each point here costs a whole attempt.
        points = points[len(forwards(daemon, "checkpoint")) :]
    with daemon.striking(victim, points):
        for _ in points:
            if len(daemon.struck) < len(points):
                attempt()
    for _, failing, points in failures(daemon, kind):
        with daemon.striking(victim, points, failing):
            assert attempt().status in (500, LOST)
    assert attempt().status == 200
    work.check(victim)
