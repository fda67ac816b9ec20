"""`mj shell` at a real terminal."""

import pytest

from tests.support.daemon import wait_until
from tests.support.sessions import start_session
from tests.support.terminal import Terminal


def shell(session):
    return Terminal(session.daemon.env, session.daemon.home, "shell", session.id)


def test_it_is_confined_resizes_and_ends_with_the_shells_status(session):
    with shell(session) as terminal:
        terminal.type(f"test -s {session.daemon.locations.token_file}; echo $PWD:$PORT:$?\n")
        terminal.expect(f"{session.directory}:{session.answer('run: echo $PORT').strip()}:1")
        terminal.resize(31, 99)
        terminal.type("until [ \"$(stty size)\" = '31 99' ]; do sleep 0.05; done; echo fit$?\n")
        terminal.expect("fit0")
        terminal.type("sh -c 'echo began$?; exec sleep 600'\n")
        terminal.expect("began0")
        terminal.type("\x03")
        terminal.expect("^C")
        terminal.type("exit 7\n")
        assert terminal.exit_status() == 7


def test_it_is_left_running_and_a_suspend_says_so(session):
    with shell(session) as terminal:
        terminal.type("printf '\\033[6n'; sh -c 'echo began$?; exec sleep 600'\n")
        terminal.expect("began0")
        terminal.type("\x1d")
        assert terminal.exit_status() == 0
    with shell(session) as terminal:
        terminal.expect("began0")
        assert b"\x1b[6n" not in terminal.raw
        assert "sleep in the terminal" in session.daemon.mj("suspend", "-y", session.id).stderr
        assert terminal.exit_status() == 1


def test_piped_input_gets_a_separate_shell(session):
    assert session.daemon.mj("shell", session.id, input="pwd").stdout == f"{session.directory}\n"


@pytest.mark.slow
def test_it_outlasts_the_daemon_and_holds_off_an_idle_suspend(own, project):
    session = start_session(own, project)
    with shell(session) as terminal:
        terminal.type("kept=value; echo before$?\n")
        terminal.expect("before0")
        terminal.type("sh -c 'echo began$?; read line'\n")
        terminal.expect("began0")
        unused = start_session(own, project)
        own.kill()
        own.configure("[sessions]\nsuspend_after_idle_seconds = 1")
        own.start()
        terminal.expect("before0")
        wait_until(lambda: unused.get()["lifecycle"] == "suspended")
        terminal.type("\necho $kept-$?\n")
        terminal.expect("value-0")
