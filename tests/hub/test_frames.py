import json
import random

import pytest

from mjolnir.hub.frames import DaemonSnapshot, Hello, Push, parse
from mjolnir.hub.sessions import listing
from mjolnir.hub.workspace import HubWorkspace
from mjolnir.model.errors import Invalid
from mjolnir.notify.announcer import Announcer
from mjolnir.web.rendering import render

SESSION = {
    "session_id": "s",
    "state": "waiting",
    "project_name": "p",
    "parent_session_id": "t",
    "title": "T",
    "managed": True,
    "quiet": False,
    "children": [],
    "metrics": {
        "completed_turns": 1,
        "question_headline": "",
        "last_open_tool_names": ["Bash"],
        "last_assistant_text": "Done.",
        "session_error": {"message": "m", "phase": "terminal"},
    },
}
HELLO = {"type": "hello", "protocol_version": 1, "role": "daemon", "token": "t", "daemon_id": "d"}
FRAMES = [
    HELLO,
    {"type": "daemon_snapshot", "sessions": [SESSION], "agents": [{"name": "codex"}]},
    {"type": "push", "ts": 1, "msg": {"type": "session_updated", "session": SESSION}},
    {"type": "push", "msg": {"type": "session_created", "session": {**SESSION, "session_id": "t"}}},
    {"type": "push", "msg": {"type": "session_deleted", "session": {"session_id": "s"}}},
]
ODDITIES = [None, True, -1, 2**63, 2**70, 1e308, "", "s", "error", "ready", "\0\x1b", "\ud800"]
ODDITIES += ["é" * 300, [], [[]], [None], {}, {"type": {}}, json.loads("[" * 300 + "]" * 300)]


def mutated(rng, value):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODDITIES)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.15:
        del copy[key]
    else:
        copy[key] = mutated(rng, copy[key])
    return copy


def fuzzed(rng):
    frame = rng.choice(FRAMES)
    for _ in range(rng.randrange(3)):
        frame = mutated(rng, frame)
    text = json.dumps(frame)
    if rng.random() < 0.2:
        cut = rng.randrange(len(text))
        text = text[:cut] + rng.choice(["", '"', "\\", "{", "]", "NaN", "\0"]) + text[cut + 1 :]
    return text


@pytest.mark.parametrize("seed", range(4))
def test_any_frame_is_refused_or_can_be_cached_listed_and_announced(seed, clock, database):
    rng, refused, notices = random.Random(seed), 0, []

    async def announce(audience, notice):
        notices.append(render(notice))

    announcer = Announcer(clock, database, lambda: 0, announce)
    workspace = HubWorkspace(clock, announcer, lambda name: [], "default")
    with workspace.publishing("d", "laptop", False, None) as daemon:
        for _ in range(1500):
            try:
                frame = parse(fuzzed(rng))
            except Invalid:
                refused += 1
                continue
            if isinstance(frame, Push):
                workspace.apply(daemon, frame)
            elif isinstance(frame, DaemonSnapshot):
                workspace.replace(daemon, frame)
            clock.advance(0)
            shown = render(listing([(workspace.machines()[0], daemon.sessions())]))
            assert shown.count(b'"session_id"') == len(daemon.pushes)
            assert daemon.characters == sum(map(len, daemon.pushes.values()))
    assert 300 < refused < 1200
    assert notices
    assert max(map(len, notices)) < 3000


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ([], "a frame must be an object"),
        ({**HELLO, "protocol_version": True}, "protocol_version"),
        ({**HELLO, "daemon_id": ""}, "daemon_id"),
        ({**HELLO, "role": "admin"}, "role"),
        ({"type": "push", "msg": {"type": "session_updated", "session": {}}}, "session_id"),
        ({"type": "push", "msg": {"type": "x", "deep": ODDITIES[-1]}}, "nested"),
    ],
)
def test_a_refusal_names_its_cause(frame, cause):
    with pytest.raises(Invalid, match=cause):
        parse(json.dumps(frame))


def test_a_later_version_is_understood_as_far_as_it_can_be():
    later = {**HELLO, "protocol_version": 2, "novelty": 1}
    assert parse(json.dumps(later)) == Hello("t", "d", "d")
    assert parse('{"type": "novelty"}') is None


def test_sessions_that_are_each_others_parents_are_still_listed():
    parents = {"a": "b", "b": "a", "top": None, "child": "top"}
    sessions = [{"session_id": name, "parent_session_id": up} for name, up in parents.items()]
    [group] = listing([({"daemon_id": "d", "daemon_label": "l"}, sessions)])["groups"]
    assert [each["session_id"] for each in group["agents"]] == ["a", "b", "top"]
    assert group["agents"][2]["children"][0]["session_id"] == "child"
