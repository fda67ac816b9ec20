import pytest

from tests.support.sessions import start_session, workspace_of


def test_a_name_is_trimmed_and_is_the_identity_in_any_case(shared):
    first = shared.call("POST", "/workspaces", {"name": "  Straße work "})["workspace"]
    again = shared.call("POST", "/workspaces", {"name": "STRASSE WORK"})["workspace"]
    assert first["name"] == "Straße work"
    assert again == first


@pytest.mark.parametrize("name", ["", "   ", "x" * 65, "a\x1bb", "a\nb", 7, None])
def test_an_unusable_name_is_refused(shared, name):
    assert shared.request("POST", "/workspaces", {"name": name}).status == 400


def test_a_session_goes_to_the_only_workspace_and_is_never_guessed_into_one(own, project):
    body = {"profile_id": "scripted", "project_directory": str(project)}
    assert own.call("GET", "/workspaces") == {"workspaces": []}
    refused = own.request("POST", "/sessions", body)
    assert refused.status == 409
    assert "POST /api/v1/workspaces" in refused.json["error"]

    only = workspace_of(own, "only")
    created = own.call("POST", "/sessions", body)
    assert own.call("GET", f"/sessions/{created['session_id']}")["workspace_id"] == only

    workspace_of(own, "another")
    assert own.request("POST", "/sessions", body).status == 400


def test_the_list_puts_the_last_used_first_and_filters_sessions(own, project):
    used, unused = workspace_of(own, "tests"), workspace_of(own, "unused")
    session = start_session(own, project)
    listed = own.call("GET", "/workspaces")["workspaces"]
    assert [(each["id"], each["session_count"]) for each in listed] == [(used, 1), (unused, 0)]
    assert own.call("GET", f"/sessions?workspace_id={unused}") == {"sessions": []}
    [found] = own.call("GET", f"/sessions?workspace_id={used}&all=false")["sessions"]
    assert found["id"] == session.id
