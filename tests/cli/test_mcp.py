"""`mj mcp`, with the official SDK as its client."""

import json
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.daemon import SCRIPTS


class Tools:
    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def call(self, name, fails=False, **arguments):
        result = self._portal.call(self.client.call_tool, name, arguments)
        assert result.is_error is fails, result
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content


@contextmanager
def connected(daemon, mode):
    server = StdioServerParameters(
        command=str(SCRIPTS / "mj"), args=["mcp"], env=daemon.env, cwd=daemon.project
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, mode=mode)) as client,
    ):
        yield Tools(portal, client)


@pytest.fixture(scope="module")
def tools(daemon):
    with connected(daemon, "auto") as tools:
        yield tools


@pytest.fixture(scope="module")
def started(tools):
    session = tools.call("start_session", prompt="run: seq 9000 > numbers; echo ok")["session_id"]
    waited = tools.call("wait_for_session", session=session)
    assert (waited["outcome"], waited["final_message"].strip()) == ("finished", "ok")
    return session


def test_both_forms_of_the_protocol_list_the_same_tools(daemon, tools):
    with connected(daemon, "legacy") as older:
        assert older.client.protocol_version == "2025-11-25"
        assert older.listed() == tools.listed()
        assert "scripted" in [each["id"] for each in older.call("list_options")["profiles"]]
    assert tools.client.protocol_version == "2026-07-28"
    assert tools.listed()["start_session"].input_schema["required"] == ["prompt"]


def test_the_pages_of_a_diff_add_up_to_the_exported_patch(tools, started, tmp_path):
    first = tools.call("read_diff", session=started)
    rest = tools.call("read_diff", session=started, offset=first["next_offset"])
    assert "next_offset" not in rest
    patch = tmp_path / "work.patch"
    tools.call("export_session", session=started, path=str(patch))
    assert first["diff"] + rest["diff"] == patch.read_text()
    again = tools.call("export_session", fails=True, session=started, path=str(patch))
    assert "exists" in again["error"]


def test_a_question_ends_the_wait_and_can_be_answered(tools, started):
    turn = {"session": started[:4], **tools.call("prompt_session", session=started, text="ask")}
    [question] = tools.call("wait_for_session", **turn)["pending_elicitations"]
    answer = {"elicitation_id": question["id"], "action": "accept", "content": {"name": "Ada"}}
    tools.call("answer_question", session=started, **answer)
    assert tools.call("wait_for_session", **turn)["final_message"] == "hello Ada"
    assert tools.call("read_transcript", session=started)["items"][-1]["text"] == "hello Ada"


def test_a_turn_that_does_not_finish_is_an_error(tools, started):
    assert tools.call("list_commands", session=started) == {"commands": []}
    turn = tools.call(
        "prompt_session", session=started, text="until: never", attachments=[__file__]
    )
    assert tools.call("wait_for_session", session=started, timeout_secs=1)["outcome"] == "timeout"
    tools.call("interrupt_session", session=started)
    ended = tools.call("wait_for_session", fails=True, session=started, **turn)
    assert ended["outcome"] == "cancelled"


@pytest.mark.slow
def test_the_fleet_shows_a_session_that_is_put_away_and_brought_back(tools, started):
    tools.call("suspend_session", session=started)
    [row] = tools.call("read_fleet")["sessions"]
    assert (row["id"], row["lifecycle"]) == (started, "suspended")
    assert tools.call("resume_session", session=started) == {"lifecycle": "live"}


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("start_session", {}, "`prompt` is required"),
        ("start_session", {"prompt": "x", "agent": "y"}, "no argument `agent`"),
        ("start_session", {"prompt": "x", "profile": "nobody"}, "no profile 'nobody'"),
        ("start_session", {"prompt": "x", "directory": "~"}, "not in a Git repository"),
        ("read_diff", {"session": "s", "offset": True}, "type integer"),
        ("export_session", {"session": "s", "kind": "tar"}, "one of patch, bundle, branch"),
        ("wait_for_session", {"session": "nothing"}, "no session"),
    ],
)
def test_a_bad_call_says_what_is_wrong(tools, name, arguments, complaint):
    assert complaint in tools.call(name, fails=True, **arguments)["error"]


def test_comments_are_drafted_and_sent_as_one_prompt(tools, started):
    tools.call("draft_comment", session=started, text="Fewer.", path="numbers", first=9, quote="9")
    [draft] = tools.call("list_comments", session=started)["comments"]
    assert draft["lines"]["last"] == 9
    turn = tools.call("send_review", session=started)
    assert tools.call("wait_for_session", session=started, **turn)["outcome"] == "finished"
    assert tools.call("list_comments", session=started) == {"comments": []}


@pytest.mark.slow
def test_work_is_synced_and_landed(daemon, tools):
    session = tools.call("start_session", prompt="run: touch landed")["session_id"]
    tools.call("wait_for_session", session=session)
    assert "not been queued" in tools.call("wait_for_landing", fails=True, session=session)["error"]
    assert tools.call("sync_session", session=session)["commits"] == 0
    unpushed = tools.call("land_session", fails=True, session=session, check="true", push=True)
    assert (unpushed["state"], unpushed["reason"][:17]) == ("landed", "it was not pushed")
    assert tools.call("land_session", session=session, check="true")["state"] == "landed"
    assert (daemon.project / "landed").exists()
