"""`mj acp`, against a real daemon."""

import signal

import pytest

from mjolnir.cli.acp.content import prompt_text
from mjolnir.cli.acp.questions import answer_from, form_request
from mjolnir.cli.acp.updates import UpdateTranslator
from mjolnir.worker.questions import forms
from tests.support.editor import Editor
from tests.support.sessions import RemoteSession
from tests.support.shapes import shaped


@pytest.fixture(scope="module")
def editor(daemon):
    with Editor(daemon, elicitation={"form": {}}) as editor:
        yield editor


@pytest.fixture(scope="module")
def chat(daemon, editor):
    return editor.new(daemon.project)


def cancel(session):
    return {"method": "session/cancel", "params": {"sessionId": session}}


def test_a_turn_in_a_clone_streams_its_tools_and_words_but_not_its_prompt(daemon, editor, chat):
    editor.prompt(chat, "run: touch made; echo hello")
    assert editor.stop_reason() == "end_turn"
    [call] = editor.of_kind("tool_call")
    last = [call, *editor.of_kind("tool_call_update")][-1]
    assert (last["toolCallId"], last["status"]) == (call["toolCallId"], "completed")
    assert (editor.text().strip(), editor.text("user_message_chunk")) == ("hello", "")
    assert (RemoteSession(daemon, chat).directory / "made").exists()
    assert not (daemon.project / "made").exists()


@pytest.mark.slow
def test_a_turn_goes_on_through_a_killed_daemon_and_says_everything_once(daemon, editor, chat):
    directory = RemoteSession(daemon, chat).directory
    editor.prompt(chat, "until: go")
    editor.receive(said="waiting ")
    daemon.kill()
    (directory / "go").touch()
    daemon.start()
    assert (editor.stop_reason(), editor.text()) == ("end_turn", "waiting done")


def test_the_editor_chooses_a_permission(editor, chat):
    editor.prompt(chat, "permit")
    asked = editor.receive()
    assert asked["method"] == "session/request_permission"
    assert asked["params"]["toolCall"]["title"] == "delete the build folder"
    [choice] = [o["optionId"] for o in asked["params"]["options"] if o["kind"] == "reject_once"]
    editor.send(
        {"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": choice}}}
    )
    assert (editor.stop_reason(), editor.text()) == ("end_turn", choice)


def test_the_editor_fills_in_a_form(editor, chat):
    editor.prompt(chat, "ask")
    asked = editor.receive()
    assert asked["params"]["requestedSchema"]["required"] == ["name"]
    editor.send({"id": asked["id"], "result": {"action": "accept", "content": {"name": "Ada"}}})
    assert (editor.stop_reason(), editor.text()) == ("end_turn", "hello Ada")


def test_a_cancel_works_during_a_turn_and_before_it_is_accepted(editor, chat):
    editor.prompt(chat, "until: never")
    editor.receive(said="waiting ")
    editor.send(cancel(chat))
    assert editor.stop_reason() == "cancelled"
    editor.prompt(chat, "until: never", cancel(chat))
    assert editor.stop_reason() == "cancelled"


def test_a_failed_turn_is_an_error_unless_the_protocol_has_its_stop_reason(editor, chat):
    editor.prompt(chat, "stop: max_tokens")
    assert editor.stop_reason() == "max_tokens"
    editor.prompt(chat, "stop: quota_limit")
    error = editor.receive()["error"]
    assert ("quota" in error["message"], error["data"]) == (True, {"outcome": "quota_limit"})


def test_a_setting_is_changed_and_the_context_cleared(editor, chat):
    changed = editor.call(
        "session/set_config_option", sessionId=chat, configId="model", value="large"
    )
    assert {o["id"]: o["currentValue"] for o in changed["configOptions"]}["model"] == "large"
    editor.prompt(chat, "/clear")
    assert editor.stop_reason() == "end_turn"


def test_bad_requests_are_refused_and_the_connection_lasts(editor, chat):
    editor.process.stdin.write(b"not json\n")
    editor.send()
    assert editor.receive()["error"]["code"] == -32700
    assert editor.call("session/dance")["code"] == -32601
    assert "absolute" in editor.call("session/new", cwd="here")["message"]
    assert editor.call("session/prompt", sessionId="other", prompt=[])["code"] == -32002
    assert editor.call("session/load", sessionId="other", cwd="/")["code"] == -32002
    assert (
        editor.call("session/prompt", sessionId=chat, prompt=[{"type": "image"}])["code"] == -32602
    )
    assert "empty" in editor.call("session/prompt", sessionId=chat, prompt=[])["message"]


@pytest.mark.slow
def test_a_signal_suspends_a_load_replays_and_destroy_spares_what_was_loaded(daemon):
    with Editor(daemon, "--on-exit", "suspend") as first:
        kept = RemoteSession(daemon, first.new(daemon.project))
        first.prompt(kept.id, "run: echo work | tee kept")
        assert first.stop_reason() == "end_turn"
        first.prompt(kept.id, "ask")
        assert "Who?" in first.receive()["error"]["message"]
        first.process.send_signal(signal.SIGHUP)
        assert first.process.wait() == 0
    assert kept.get()["lifecycle"] == "suspended"

    with Editor(daemon, "--on-exit", "destroy") as second:
        second.call("session/load", sessionId=kept.id, cwd=str(daemon.project), mcpServers=[])
        assert second.text("user_message_chunk") == "run: echo work | tee keptask"
        assert second.text().startswith("work")
        scratch = RemoteSession(daemon, second.new(daemon.project))
        assert second.leave() == 0
    assert scratch.request("GET").status == 404
    assert (kept.directory / "kept").exists()


def test_work_that_cannot_be_saved_is_left_live_and_the_exit_status_says_so(daemon):
    with Editor(daemon, "--on-exit", "suspend", "--profile", "shell") as editor:
        session = RemoteSession(daemon, editor.new(daemon.project))
        editor.prompt(session.id, "mkdir in; touch in/file; git add in; git init -q in")
        assert editor.stop_reason() == "end_turn"
        assert editor.leave() == 1
    assert session.get()["lifecycle"] == "live"


def test_a_mentioned_file_is_named_as_the_clone_has_it():
    blocks = [
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "uri": "file:///home/p/a%20b.py#L3"},
        {"type": "text", "text": " with "},
        {"type": "resource", "resource": {"uri": "file:///home/pq/c", "text": "body"}},
    ]
    assert prompt_text(blocks, "/home/p") == (
        "Compare a b.py#L3 with /home/pq/c\n\n<attachment of /home/pq/c>\nbody\n</attachment>"
    )


def test_a_form_reaches_the_editor_as_the_agent_wrote_it():
    choices = [{"const": "a", "title": "A"}]
    properties = {
        "one": {"type": "string", "title": "One", "oneOf": choices},
        "some": {"type": "array", "title": "Some", "items": {"anyOf": choices}, "minItems": 1},
        "count": {"type": "integer", "title": "Count", "minimum": 0, "default": 0},
    }
    schema = {"type": "object", "properties": properties, "required": ["one"]}
    asked = {"mode": "form", "message": "Which?", "requestedSchema": schema}
    assert form_request(shaped(forms.form_request("token", asked))) == asked


@pytest.mark.parametrize("reply", [{}, {"action": "accept"}, {"outcome": {"outcome": "selected"}}])
def test_an_unclear_reply_grants_nothing(reply):
    assert answer_from(shaped({"tool_permission": {}}), reply) == {"action": "cancel"}


def test_a_tool_call_holds_only_what_an_editor_can_show():
    updates = UpdateTranslator()
    body = {"status": "interrupted", "content": [{"type": "terminal", "terminalId": "t"}]}
    shown = updates.of(
        shaped({"role": "tool", "stable_id": "tool:2:a:b", "text": "", "body": body})
    )
    assert (shown["status"], shown["content"], updates.tool_id("a:b")) == (
        "failed",
        [],
        "tool:2:a:b",
    )
