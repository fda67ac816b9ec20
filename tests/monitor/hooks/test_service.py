import json

import pytest
from attrs import evolve
from twisted.internet.task import Clock

from mjolnir.model.errors import Invalid
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.monitor import events
from mjolnir.monitor.hooks.payloads import RECEIVERS
from mjolnir.monitor.hooks.service import HookService
from tests.support.consent import finished

ASKED = events.PermissionAsked(by_hook=True)
ANSWERED = events.PermissionAnswered(by_hook=True)
ENDED = events.TurnFinished()
SAID = events.Said("Done")
MARKER = '<!-- {"marker":"irrlicht-eta","total_rounds":4,"completed_rounds":1} -->'


class Monitor:
    def __init__(self, *granted):
        self.granted, self.reports = granted, []

    def is_granted(self, agent, permission):
        return permission in self.granted

    async def hear(self, report):
        self.reports.append(report)

    def receive(self, name, body):
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        finished(HookService(Clock(), self, self).receive(name, payload))
        return self.reports


@pytest.mark.parametrize(
    ("name", "event", "fields", "expected"),
    [
        ("claudecode", "PermissionRequest", {}, [ASKED]),
        ("claudecode", "PreToolUse", {"tool_name": "ExitPlanMode"}, [ASKED]),
        (
            "claudecode",
            "PreToolUse",
            {"tool_input": {"a": [MARKER]}},
            [events.Estimated(4, 1, at=0)],
        ),
        ("claudecode", "PostToolUseFailure", {}, [ANSWERED]),
        (
            "claudecode",
            "PostToolUseFailure",
            {"is_interrupt": True, "tool_use_id": "c"},
            [ANSWERED, events.Interrupted(call="c")],
        ),
        ("claudecode", "PostToolUseFailure", {"is_interrupt": True, "agent_id": "a"}, [ANSWERED]),
        ("claudecode", "PreCompact", {"trigger": "manual"}, [events.CompactionBegan()]),
        ("claudecode", "PreCompact", {"trigger": "auto"}, []),
        ("claudecode", "Stop", {"last_assistant_message": "Done"}, [ANSWERED, SAID, ENDED]),
        ("claudecode", "Stop", {"last_assistant_message": 7}, [ANSWERED, ENDED]),
        ("claudecode", "Notification", {"notification_type": "idle_prompt"}, [events.WentIdle()]),
        ("claudecode", "Notification", {"notification_type": "auth_success"}, []),
        ("claudecode", "Notification", {"notification_type": "permission_prompt"}, [ASKED]),
        ("claudecode", "Notification", {"notification_type": "elicitation_complete"}, [ANSWERED]),
        ("claudecode", "SomethingNew", {}, []),
        ("codex", "PostToolUse", {}, [ANSWERED]),
        ("copilot", "Notification", {"notification_type": "elicitation_dialog"}, [ASKED]),
        ("gemini-cli", "Notification", {"notification_type": "ToolPermission"}, [ASKED]),
        ("gemini-cli", "AfterAgent", {"prompt_response": "Done"}, [ANSWERED, SAID, ENDED]),
        ("kiro-cli", "stop", {"assistant_response": "Done"}, [ANSWERED, SAID, ENDED]),
        ("mistral-vibe", "post_agent", {}, [ANSWERED, ENDED]),
        ("pi", "agent_settled", {}, [ANSWERED, ENDED]),
        ("opencode", "permission.asked", {}, [ASKED]),
        ("hermes", "post_approval_response", {}, [ANSWERED]),
        ("antigravity", None, {"fullyIdle": True}, [ANSWERED, ENDED]),
        ("antigravity", None, {"fullyIdle": False}, []),
    ],
)
def test_what_a_hook_says(name, event, fields, expected):
    body = {"hook_event_name": event, "transcript_path": "/t", "session_id": "s", **fields}
    said = [e for each in Monitor("hooks").receive(name, body) for e in each.events]
    assert [evolve(e, caller=None) if hasattr(e, "caller") else e for e in said] == expected
    assert Monitor("transcripts", "statusline").receive(name, body) == []


@pytest.mark.parametrize(
    ("name", "body", "path", "session_id"),
    [
        ("codex", {"transcript_path": "/t", "session_id": "s"}, "/t", None),
        ("copilot", {"sessionId": "s"}, None, "s"),
        (
            "antigravity",
            {"transcriptPath": "/l/transcript_full.jsonl"},
            "/l/transcript.jsonl",
            None,
        ),
        (
            "hermes",
            {
                "hook_event_name": "pre_approval_request",
                "session_id": "",
                "extra": {"session_key": "s"},
            },
            None,
            "s",
        ),
    ],
)
def test_how_a_hook_names_its_session(name, body, path, session_id):
    [report] = Monitor("hooks").receive(name, {"hook_event_name": "Stop", **body})
    assert (report.transcript_path, report.session_id) == (path, session_id)


def test_the_statusline_gives_a_quota_only_if_it_has_one():
    monitor = Monitor("statusline")
    limits = {
        "five_hour": {"used_percentage": 0, "resets_at": 9},
        "seven_day": {"used_percentage": 1.5},
    }
    for rate_limits in (None, {"five_hour": {"used_percentage": "all"}}, limits):
        monitor.receive(
            "claudecode/statusline", {"transcript_path": "/t", "rate_limits": rate_limits}
        )
    [report] = monitor.reports
    assert report.events[0].quota == Quota((QuotaWindow(0, 300, 9), QuotaWindow(1.5, 10080)), 0)


@pytest.mark.parametrize("name", RECEIVERS)
def test_a_malformed_payload_is_refused(name):
    lacking_path = [] if name in ("kiro-cli", "opencode", "hermes") else [b"{}"]
    for payload in [b"", b"{", b"[]", b"\xff", b"[" * 100_000, *lacking_path]:
        with pytest.raises(Invalid):
            Monitor("hooks").receive(name, payload)
