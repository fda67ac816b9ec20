import json

import pytest
import schemathesis

from tests.api.contract import conform, strict_document

EVERY_KIND_OF_FIELD = {
    "name": {"type": "string", "minLength": 1, "maxLength": 9, "pattern": "^a", "format": "uri"},
    "pick": {"oneOf": [{"const": "a", "description": "A", "_meta": {"x": {"preview": "p"}}}]},
    "pick_custom": {"type": "string", "description": "Another", "default": "b"},
    "many": {"type": "array", "items": {"enum": ["a", 1]}, "minItems": 0, "maxItems": 1},
    "sure": {"type": "boolean", "default": 7, "title": ["odd"]},
    "count": {"type": "integer", "minimum": 0.5, "maximum": "odd"},
    "share": {"type": "number", "maximum": 2**70},
}


@pytest.fixture(scope="module")
def document(shared):
    return strict_document(shared)


def frames_of(document, path):
    reply = document["paths"][path]["get"]["responses"]["200"]
    return reply["content"]["text/event-stream"]["x-events"]


def test_the_document_is_valid_openapi(shared):
    document = shared.call("GET", "/openapi.json")
    schemathesis.openapi.from_dict(document).validate()
    names = [each["operationId"] for path in document["paths"].values() for each in path.values()]
    assert len(set(names)) == len(names)


@pytest.mark.slow
@pytest.mark.parametrize("odd", [3, -1, 1.5, "3", [], 2**70])
def test_usage_has_its_shape_whatever_an_agent_reports(document, session, odd):
    counts = {"inputTokens": 5, "outputTokens": 2, "thoughtTokens": odd, "cachedReadTokens": odd}
    details = {"modelCalls": odd, "elapsedMs": 1, "costUsdTicks": odd, "modelUsage": {"m": counts}}
    meta = {"mjolnir.dev/usage-scope": "turn", "mjolnir.dev/provider-details": details}
    result = {"stopReason": "end_turn", "usage": counts, "_meta": meta}
    ended = conform(document, "WaitReply", session.turn(f"reply: {json.dumps({'result': result})}"))
    assert ended["usage"]["provider_details"]["model_usage"]["m"]["output_tokens"] == 2
    conform(document, "UsagePage", session.get("/usage"))


@pytest.mark.slow
def test_questions_tasks_and_every_event_have_their_shapes(document, session):
    form = {"message": "?", "requestedSchema": {"properties": EVERY_KIND_OF_FIELD}}
    with session.daemon.events(f"/events?session_id={session.id}&after_seq=0") as stream:
        for prompt in (f"request: {json.dumps(['elicitation/create', form])}", "permit"):
            turn = session.prompt(prompt)
            asked = conform(document, "WaitReply", session.wait(turn, return_on_input=True))
            (request,) = asked["pending_elicitations"]
            session.post(f"/elicitations/{request['id']}", action="decline")
            session.wait(turn)
        assert conform(document, "WaitReply", session.turn("task: never"))["session"][
            "background_tasks"
        ]
        session.post("/checkpoint")
        session.request("PUT", "/budget", {"tokens": 0})
        assert conform(document, "WaitReply", session.wait(turn))["session"]["budget"]
        session.request("DELETE", "/budget")
        conform(document, "WaitReply", session.turn("crash"))
        frames = stream.until("session_fault") + stream.until("activity_changed")

    shapes = frames_of(document, "/events")
    assert {frame.event for frame in frames} == set(shapes) - {"stream_error"}
    for frame in frames:
        conform(document, shapes[frame.event], frame.data)
        conform(document, frame.event.title().replace("_", ""), frame.data["data"])


def test_live_frames_and_listings_have_their_shapes(document, session):
    session.answer("run: ln -s README.md link && mkfifo pipe")
    listing = conform(document, "Listing", session.get("/files?path=.&list=true"))
    assert {entry["kind"] for entry in listing["entries"]} == {
        "file",
        "directory",
        "symlink",
        "other",
    }
    shapes = frames_of(document, "/sessions/{session_id}/live")
    with session.daemon.events(f"/sessions/{session.id}/live") as stream:
        for frame in stream.until("session"):
            conform(document, shapes[frame.event], frame.data)
