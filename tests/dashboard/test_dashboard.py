"""The dashboard as a person uses it, on a real daemon."""

import asyncio
import json
from functools import wraps
from pathlib import Path

import pytest

from tests.support.daemon import Daemon
from tests.support.dashboard import dashboard
from tests.support.delegation import steps
from tests.support.repositories import make_repository
from tests.support.sessions import RemoteSession, scripted_profile, start_session, workspace_of
from tests.support.terminal import Terminal

CONFIG = "# Mine.\n[notify]\nbell = true  # loud\n"
TRICKY = "[b]x[/] [@click=app.quit]y[/ \x1b]2;z\x07"
SHOWN = "[b]x[/] [@click=app.quit]y[/ \\x1b]2;z\\x07"


def with_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("dashboard")) as daemon:
        workspace_of(daemon)
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture(scope="module")
def session(daemon, tmp_path_factory):
    project = make_repository(tmp_path_factory.mktemp("project") / "shop")
    return start_session(daemon, project, title=TRICKY)


async def send(seat, text):
    await seat.paste(text)
    await seat.press("enter")


def ui(daemon, **action):
    return daemon.request("POST", "/ui/requests", {"action": action})


@pytest.mark.slow
@with_loop
async def test_a_session_is_made_answered_read_suspended_resumed_and_destroyed(daemon, project):
    async with dashboard(daemon, directory=str(project / "missing")) as seat:
        await seat.press("n")
        await seat.sees("New session")
        await send(seat, "ask")
        await seat.sees("the directory", "exist")
        seat.app.screen.directory.value = str(project)
        await seat.press("enter")

        await seat.sees("The agent asks", "Who?", "1 needs you")
        made = RemoteSession(daemon, seat.home.area.active.session_id)
        await seat.press("ctrl+g")
        await seat.until(lambda: seat.home.query_one("Question").has_focus_within)
        await seat.press("A", "enter")
        await seat.sees("hello A")
        assert daemon.call("GET", "/options")["default"]["profile_id"] == "scripted"

        await send(seat, "run: printf '[red]new\\033c\\n' > note.txt")
        await seat.until((made.directory / "note.txt").exists)
        await seat.sees("✓ Finished", "FINISHED  1")
        await seat.press("ctrl+t")
        await seat.sees("1 file", "+[red]new\\x1bc")
        await seat.press("escape", "escape", "s")
        await seat.sees("Suspend this session?")
        await seat.press("ctrl+s")
        await seat.sees("SUSPENDED", "ctrl+r resumes it")

        await seat.press("enter")
        await send(seat, "say: too soon")
        await seat.sees("back in its box")
        assert seat.home.area.active.composer.text == "say: too soon"
        await seat.press("ctrl+r")
        await seat.sees("Resume a session")
        await seat.press("enter")
        await seat.sees("✓ Ready")
        assert (made.directory / "note.txt").exists()

        await seat.press("escape", "D")
        await seat.sees("cannot be undone")
        await seat.press("enter")
        await seat.misses("cannot be undone")
        assert made.get()["lifecycle"] == "live"
        await seat.press("D")
        await seat.sees("cannot be undone")
        await seat.press("ctrl+s")
        await seat.sees("no longer exists")
        assert made.request("GET").status == 404


@with_loop
async def test_others_words_stay_text_and_typing_never_grants_a_permission(daemon, session):
    options = [{"optionId": "ok", "kind": "allow_once", "name": TRICKY}]
    asked = {"toolCall": {"toolCallId": "a", "title": TRICKY}, "options": options}
    async with dashboard(daemon, size=(160, 40)) as seat:
        await seat.open(session.id)
        turn = session.prompt(
            steps(
                f"say: {json.dumps(TRICKY)[1:-1]}",
                f"request: {json.dumps(['session/request_permission', asked])}",
            )
        )
        await seat.sees("Allow this?")
        await seat.press("y", "backspace", "enter", "enter")
        # Its title twice, the reply, the request and its option.
        await seat.until(lambda: seat.text.count("[b]x[/] [@click=app.quit]") >= 5)
        assert SHOWN in seat.text
        assert "\x1b" not in seat.text
        assert session.get("/elicitations")
        await seat.press("y")
        await seat.misses("Allow this?")
        assert '"optionId": "ok"' in session.wait(turn)["final_message"]

        await send(seat, "until: never")
        await seat.sees("ctrl+c interrupts")
        await seat.press("ctrl+c")
        await seat.sees("Turn cancelled")


@pytest.mark.slow
@with_loop
async def test_a_prompt_typed_while_the_daemon_is_down_is_sent_once(daemon, session):
    async with dashboard(daemon) as seat:
        await seat.open(session.id)
        await send(seat, "count: 40 30")
        await seat.sees("1 2 ")
        daemon.kill()
        await seat.sees("not answering")
        await send(seat, "say: first")
        await send(seat, "say: second")
        await seat.sees("kept to send")
        await seat.paste("half a thought")
        daemon.start()
        await seat.until(lambda: not seat.app.data.outbox)
        await seat.until(lambda: seat.text.count("second") == 2 and "✓ Finished" in seat.text)
        counted = seat.home.area.active.view.transcript.entries[-5]
        assert counted.chunks(False)[-1].text.split() == [str(n) for n in range(1, 41)]
        assert "not answering" not in seat.text
    assert session.texts("user")[-3:] == ["count: 40 30", "say: first", "say: second"]

    # As if a dashboard had been killed after sending, and before it heard the answer.
    seat.app.data.outbox.add(session.id, "say: third", False)
    [kept] = seat.app.data.outbox.of(session.id)
    session.turn(kept.text, command_id=kept.command_id)
    async with dashboard(daemon) as seat:
        await seat.open(session.id)
        await seat.until(lambda: not seat.app.data.outbox)
        assert seat.home.area.active.composer.text == "half a thought"
        seat.home.area.active.composer.put("")
    assert session.texts("user")[-2:] == ["say: second", "say: third"]
    assert not list(daemon.data_dir.glob("dashboard/*/outbox/*"))


@with_loop
async def test_earlier_messages_are_loaded_by_scrolling_up(daemon, session):
    calls = [
        {"sessionUpdate": "tool_call", "toolCallId": f"{n}", "title": f"step {n}."}
        | {"status": "completed"}
        for n in range(300)
    ]
    session.turn(f"updates: {json.dumps(calls)}")
    async with dashboard(daemon) as seat:
        await seat.open(session.id)
        await seat.sees("step 299.")
        view = seat.home.area.active.view
        assert len(view.transcript.entries) == 128
        await seat.press("pageup")
        await seat.sees("newer messages below")
        before = seat.text.split("step ")[1][:4]
        session.turn("say: meanwhile")
        await seat.until(lambda: len(view.transcript.entries) == 130)
        assert seat.text.split("step ")[1][:4] == before
        view.action_oldest()
        await seat.until(lambda: len(view.transcript.entries) == 258)
        await seat.sees("step 172.")
        await seat.press("pageup")
        await seat.sees("step 170.")


@pytest.mark.slow
@with_loop
async def test_requests_change_what_is_shown_and_only_the_person_saves(own, project):
    daemon, session = own, start_session(own, project)
    daemon.configure(CONFIG)
    file = Path(daemon.locations.config_file)
    original, other = file.read_text(), start_session(daemon, project, title="The other")
    resize = {"kind": "pane_size", "pane": "targets", "size": "maximized"}
    assert ui(daemon, **resize).status == 409
    async with dashboard(daemon) as seat:
        await seat.open(session.id)
        await seat.until(lambda: ui(daemon, **resize).status == 200)
        await seat.until(lambda: seat.home.query_one("#sessions").size.height == 0)
        await seat.press("escape")

        shown = daemon.mj("ui", "show", other.id[:8], "--right", "--json")
        assert json.loads(shown.stdout) == {"id": 2, "dashboards": 1}
        await seat.until(lambda: (each := seat.home.area.showing(other.id)) and each.region.x)
        left, right = (seat.home.area.showing(each.id).region for each in (session, other))
        assert (left.right, left.y) == (right.x, right.y)

        daemon.env["MJ_SESSION_ID"] = other.id
        staged = daemon.mj("ui", "settings", "notify.bell=false", "theme=nord", "jev.enabled=null")
        del daemon.env["MJ_SESSION_ID"]
        assert staged.returncode == 0, staged.stderr
        await seat.sees("notify.bell = false", "jev.enabled is removed", "agent of “The other”")
        await seat.press("enter", "space", "ctrl+s")
        await seat.sees("again saves")
        assert file.read_text() == original
        await seat.press("ctrl+s")
        await seat.until(lambda: seat.app.theme == "nord")
        assert "# Mine.\n" in file.read_text()
        assert "bell = false  # loud\n" in file.read_text()
        assert not seat.app.alerts.settings.bell

        await seat.press("x")
        assert [each.session_id for each in seat.home.area.conversations] == [other.id]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ({"kind": "dance"}, "action.kind"),
        ({"kind": "pane_size", "pane": "sessions"}, "needs `size`"),
        ({"kind": "pane_size", "pane": "logs", "size": "standard"}, "action.pane"),
        ({"kind": "show_session", "session_id": "f" * 32}, "f" * 32),
        ({"kind": "show_session", "session_id": "f" * 32, "size": "standard"}, "not take `size`"),
        ({"kind": "stage_settings", "edits": []}, "1 to 100"),
        ({"kind": "stage_settings", "edits": [{"path": [], "value": 1}]}, "1 to 8 parts"),
        ({"kind": "stage_settings", "edits": [{"path": ["notfy"], "value": 1}]}, "'notify'"),
        ({"kind": "stage_settings", "edits": [{"path": ["notify", "bell"], "value": 1}]}, "true"),
    ],
)
def test_a_request_is_checked_whole_before_anything_else(daemon, action, words):
    answer = ui(daemon, **action)
    assert (answer.status, words in answer.json["error"]) == (400, True), answer.json


@pytest.mark.slow
@with_loop
async def test_go_asks_once_and_then_comes_back_to_the_folders_conversation(own, project):
    daemon = own
    workspace_of(daemon)
    async with dashboard(daemon, command="go", directory=str(project)) as seat:
        await seat.sees("New session")
        await send(seat, "say: remembered")
        await seat.sees("✓ Finished")
        made = RemoteSession(daemon, seat.home.area.active.session_id)
    made.wait()
    made.suspend()
    async with dashboard(daemon, command="go", directory=str(project)) as seat:
        await seat.sees("say: remembered", "✓ Finished")
        assert seat.home.area.active.session_id == made.id
    # A request that names no profile follows that choice, although there are now two agents.
    daemon.configure(scripted_profile("another"))
    created = daemon.call("POST", "/sessions", {"project_directory": str(project)})
    assert RemoteSession(daemon, created["session_id"]).get()["profile_id"] == "scripted"


def test_simple_at_a_real_terminal_and_no_dashboard_without_one(daemon, project):
    environment = daemon.env | {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"}
    with Terminal(environment, project, "simple") as terminal:
        terminal.expect("Ready")
        terminal.type("run: echo $((6 * 7))th\r")
        terminal.expect("42th")
        terminal.type("\x11")
        assert terminal.exit_status() == 0
    assert b"\x1b[22;0t\x1b]2;Mjolnir\x07" in terminal.raw
    assert b"\x1b[23;0t" in terminal.raw
    assert "Targets" not in terminal.text
    assert "needs a terminal" in daemon.mj("go").stderr
    assert "Usage:" in daemon.mj().stderr
