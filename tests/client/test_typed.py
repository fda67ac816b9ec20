"""Both typed clients, against a real daemon."""

import queue
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from twisted.internet.defer import CancelledError
from twisted.internet.selectreactor import SelectReactor
from twisted.python.failure import Failure

from mjolnir.client.blocking import BlockingClient
from mjolnir.client.deferred import TreqClient
from mjolnir.client.errors import Disconnected, Incompatible, NotRunning, OperationFailed, Refused
from tests.support.canned_server import answer, canned_server
from tests.support.daemon import Daemon, wait_until
from tests.support.http_client import TIMEOUT
from tests.support.repositories import commit, git
from tests.support.sessions import workspace_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "three_sessions.py"


@pytest.fixture(scope="module")
def reactor():
    """A reactor of this module's own, in a thread."""
    reactor = SelectReactor()
    thread = threading.Thread(target=reactor.run, kwargs={"installSignalHandlers": False})
    thread.start()
    yield reactor
    reactor.callFromThread(reactor.stop)
    thread.join()


class Awaited:
    """Makes a TreqClient's calls block, so that one test serves both clients."""

    def __init__(self, reactor, client):
        self._reactor, self._client = reactor, client

    def __getattr__(self, name):
        return partial(self._call, getattr(self._client, name))

    def _call(self, method, *args, **kwargs):
        results = queue.Queue()
        self._reactor.callFromThread(lambda: method(*args, **kwargs).addBoth(results.put))
        if isinstance(result := results.get(timeout=TIMEOUT), Failure):
            result.raiseException()
        return result


@pytest.fixture(params=["blocking", "treq"])
def at_socket(request, reactor):
    if request.param == "blocking":
        return BlockingClient
    return lambda path: Awaited(reactor, TreqClient.over_socket(reactor, path))


def test_a_session_is_taken_through_its_life(at_socket, shared, project):
    client = at_socket(shared.locations.socket)
    workspace = client.workspace(f"typed {project.parent.name}")
    session = client.create(
        "run: printf 'caf\\351' > new && git branch 'a+b&c'; echo made",
        project_directory=project,
        workspace_id=workspace.id,
        profile_id="scripted",
    ).session_id
    first = client.wait(session)
    assert (first.outcome, first.final_message, first.tool_calls) == ("finished", "made\n", 1)
    assert (first.pending_elicitations, first.session.unsent_prompts) == ((), 0)
    assert b"+caf\xe9" in client.diff(session, base="a+b&c")

    turn = client.prompt(session, "ask", command_id="once")
    assert client.prompt(session, "ask", command_id="once") == turn
    [question] = client.wait(session, turn, return_on_input=True).pending_elicitations
    client.respond(session, question.id, {question.fields[0]["id"]: "Zoë"})
    assert client.wait(session, turn).final_message == "hello Zoë"

    turn = client.prompt(session, "count: 9999 100")
    assert client.wait(session, turn, timeout=1).outcome == "timeout"
    client.interrupt(session)
    assert client.wait(session, turn).outcome == "cancelled"

    with pytest.raises(Refused) as refusal:
        client.suspend(session)
    assert refusal.value.status == 409
    assert client.suspend(session, acknowledge_unpublished_work=True).lifecycle == "suspended"
    page = client.transcript(session, roles=["agent"], limit=1)
    after = client.transcript(session, roles=["user"], after_seq=page.next_after_seq)
    assert [item.text for item in (*page.items, after.items[0])] == ["made\n", "ask"]
    with pytest.raises(OperationFailed, match="the session is suspended"):
        client.resume(session, profile_id="broken")
    assert Path(client.resume(session).directory, "new").exists()
    assert [each.id for each in client.sessions(workspace.id)] == [client.session(session).id]
    client.destroy(session)
    assert client.sessions(workspace.id) == []


@pytest.mark.parametrize(
    ("reply", "error", "attributes"),
    [
        (answer(b"<html>", 404, version=None), Incompatible, {}),
        (answer(version="2"), Incompatible, {}),
        (answer(b"12345")[:-1], Disconnected, {}),
        (b"", Disconnected, {}),
        (answer({"error": "no", "code": "why"}, 422), Refused, {"status": 422, "code": "why"}),
    ],
)
def test_both_clients_fail_alike(at_socket, tmp_path, reply, error, attributes):
    path = tmp_path / ("d" * 120) / "daemon.sock"
    path.parent.mkdir()
    with pytest.raises(NotRunning):
        at_socket(str(path)).sessions()
    with canned_server(path, reply), pytest.raises(error) as caught:
        at_socket(str(path)).workspace("w")
    assert vars(caught.value) == attributes


@pytest.mark.slow
def test_tasks_are_steered_and_work_is_landed(shared, project, session):
    client = BlockingClient(shared.locations.socket)
    later = {"profile_ids": ["scripted"], "more": {"at": "2999-01-01 00:00"}}
    later["workspace_id"] = workspace_of(shared)
    first = client.add_task("One", project, then="land", command_id="once", **later)
    assert client.add_task("One", project, command_id="once", **later) == first
    second = client.add_task("Two", project, after=[first], **later)
    client.move_task(second, before=first)
    assert [each.title for each in client.tasks("queued")] == ["Two", "One"]
    assert client.steer_task(first, "cancel").state == "cancelled"
    assert client.task(second).reason == f"it comes after {first}, which was cancelled"
    assert client.task_report().queued == 1

    session.answer("run: touch a")
    commit(project, {"b": ""})
    assert client.sync(session.id).commits == 1
    assert [each.state for each in client.land(session.id, check="false", rounds=0)] == ["failed"]
    [landed] = client.land(session.id, check="test -e a -a -e b")
    assert landed.commit == git(project, "rev-parse", "main")


def test_a_url_needs_the_token(reactor, shared):
    for url in (shared.url, f"{shared.url}/api/v1/"):
        client = Awaited(reactor, TreqClient(reactor, url, f"{shared.token}\n"))
        assert client.workspace("by url").name == "by url"
    with pytest.raises(Refused) as refusal:
        Awaited(reactor, TreqClient(reactor, shared.url, "wrong")).sessions()
    assert refusal.value.status == 401


def test_cancelling_a_wait_leaves_the_turn_running(reactor, shared, session, tmp_path):
    turn, results = session.prompt(f"until: {tmp_path}/gate"), queue.Queue()
    client = TreqClient.over_socket(reactor, shared.locations.socket)
    reactor.callFromThread(lambda: results.put(client.wait(session.id, turn).addBoth(results.put)))
    waiting = results.get(timeout=TIMEOUT)
    wait_until(lambda: shared.call("GET", "/daemon")["clients"] > 1)
    reactor.callFromThread(waiting.cancel)
    assert results.get(timeout=TIMEOUT).check(CancelledError)
    (tmp_path / "gate").touch()
    assert session.wait(turn)["outcome"] == "finished"


@pytest.mark.slow
def test_the_example_runs_three_sessions_and_leaves_none(tmp_path, project):
    machine = Daemon(tmp_path / "machine")
    run = partial(subprocess.run, env=machine.env, capture_output=True, text=True, timeout=TIMEOUT)
    try:
        result = run([sys.executable, EXAMPLE], cwd=project)
        assert result.returncode == 0, result.stderr
        reports = dict(line.split(": ") for line in result.stdout.splitlines())
        assert reports.keys() == {"files", "commits", "latest"}
        assert reports["commits"].startswith("1 (a patch of")
        refused = run([sys.executable, EXAMPLE, machine.home])
        assert (refused.returncode, "not in a Git repository" in refused.stderr) == (1, True)
        assert machine.call("GET", "/sessions", local=True)["sessions"] == []
    finally:
        machine.close()
