"""Generated requests, valid and not, against a real daemon. MJ_TEST_EXAMPLES asks for more.

A generated value never chooses a path, a revision, a program or a prompt: any field that is not
known to be harmless is replaced from a fixed list, or left out.
"""

import os
import random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.api.contract import strict_document
from tests.support.daemon import PREFIX
from tests.support.sessions import WAIT, start_session, workspace_of

EXAMPLES = int(os.environ.get("MJ_TEST_EXAMPLES", "3"))
CHECKS = [
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
# These take the session away from the routes that would follow them.
LAST = ("restart", "move", "suspend", "resume", "destroy")
ALWAYS_GIVEN = ("profile_id", "project_directory", "workspace_id", "timeout_secs")
HARMLESS = {
    *("name", "title", "command_id", "request_id", "key", "value", "model", "effort", "confirm"),
    *("action", "content", "kind", "mode", "queue", "role", "before_id", "background_task_id"),
    *("after_seq", "before_position", "limit", "turn_id"),
}


def fixed_values(session, project):
    prompts = ["say: hello", "say: é\\ud800", "stop: odd", " ", 7]
    return {
        "profile_id": ["scripted"],
        "project_directory": [str(project), str(project / "README.md")],
        "directory": [str(project), str(project / "missing")],
        "path": ["README.md", ".", "new/é.txt", "README.md/below", "x" * 300, "\0", ""],
        "base": ["HEAD", "HEAD~9", "x" * 300, "a b", "\0", ""],
        "branch": ["review/one", "main", "a..b", "x" * 300, "\0", ""],
        "target_id": ["localhost", "missing"],
        "workspace_id": [workspace_of(session.daemon)] * 4 + ["missing"],
        "sender_session_id": [session.id, "missing"],
        "text": prompts,
        "prompt": prompts,
        "timeout_secs": [1, 1, 0],
        "wait": [{"timeout_secs": 1}, {"timeout_secs": 3601}],
    }


def confine(values, declared, fixed, choose):
    """Fields that the route does not declare stay, since it must refuse them."""
    for name in declared:
        if name in ALWAYS_GIVEN or name in values:
            if name in fixed:
                values[name] = choose(fixed[name])
            elif name not in HARMLESS and not isinstance(values[name], bool):
                del values[name]


def declared_by(document, operation):
    definition = document["paths"][operation.path][operation.method]
    query = [each["name"] for each in definition["parameters"] if each["in"] == "query"]
    body = definition.get("requestBody", {}).get("content", {}).get("application/json")
    if body is None:
        return query, None
    name = body["schema"]["$ref"].rpartition("/")[2]
    return query, list(document["components"]["schemas"][name]["properties"])


def is_excluded(document, operation):
    """A stop would end the run, and a stream never ends."""
    responses = document["paths"][operation.path][operation.method]["responses"]
    return operation.path == "/daemon/stop" or "text/event-stream" in str(responses)


def fuzz(document, operation, session, fixed, http):
    in_query, in_body = declared_by(document, operation)
    choose = random.Random(operation.label).choice
    in_path = {"session_id": session.id, "profile_id": "scripted"}
    modes = list(GenerationMode) if in_query or in_body else [GenerationMode.POSITIVE]
    pinned = {each.name: in_path.get(each.name, "missing") for each in operation.path_parameters}

    failures = []

    def attempt(case):
        case.path_parameters, case.query = dict(pinned), dict(case.query or {})
        confine(case.query, in_query, fixed, choose)
        if in_body is not None:
            if not isinstance(case.body, dict | list | int | float):
                case.body, case.media_type = {}, "application/json"
            if isinstance(case.body, dict):
                case.body = dict(case.body)
                confine(case.body, in_body, fixed, choose)
        response = case.call(session.daemon.url + PREFIX, http, allow_redirects=False, timeout=90)
        if response.status_code == 500:
            failures.append(f"{operation.label} {case.query} {case.body}: {response.text}")
        case.validate_response(response, checks=CHECKS)

    # Each fork that succeeds is another running session.
    examples = min(EXAMPLES, 4) if operation.path.endswith("/fork") else EXAMPLES
    seeded = settings(
        max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    for mode in modes:
        seeded(given(operation.as_strategy(mode))(attempt))()
    return failures


@pytest.mark.timeout(150 * EXAMPLES)
@pytest.mark.slow
def test_no_request_gets_a_500_or_a_reply_outside_the_document(own, project):
    document = strict_document(own)
    # Otherwise most invalid requests would merely lack the token.
    del document["security"], document["components"]["securitySchemes"]
    session = start_session(own, project, prompt="run: git commit -q --allow-empty -m work")
    fixed = fixed_values(session, project)
    operations = [
        each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()
    ]
    ranks = {name: rank for rank, name in enumerate(LAST)}
    operations.sort(key=lambda each: ranks.get(each.path.rpartition("/")[2], -1))
    failures = []
    with requests.Session() as http:
        http.trust_env = False
        http.headers["Authorization"] = f"Bearer {own.token}"
        for operation in operations:
            if not is_excluded(document, operation):
                session.request("POST", "/wait", WAIT)
                failures += fuzz(document, operation, session, fixed, http)
    assert failures == []


def test_a_path_too_long_for_a_file_system_is_a_bad_request(session):
    for path in ("x" * 256, "%C3%A9" * 128, "x/" * 2048 + "x"):
        assert session.request("PUT", f"/files?path={path}", b"").status == 400
    assert session.request("PUT", "/files?path=" + "x" * 255, b"").status == 200
