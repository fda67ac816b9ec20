"""Consent through a real daemon, and through `mj`."""

import json
from pathlib import Path

import pytest

from tests.support.consent import answer

TASK_ETA = "/api/v1/activation/task-eta"
RELOAD = "/api/v1/permissions/reload"


def permission(snapshot, agent, key):
    [found] = (each for each in snapshot["agents"] if each["name"] == agent)
    return next(each for each in found["permissions"] if each["key"] == key)


def test_at_first_nothing_is_granted_on_any_listener(shared):
    snapshot = shared.monitor("GET", "/api/v1/permissions").json
    assert snapshot == shared.monitor("GET", "/api/v1/permissions", local=True).json
    assert snapshot == shared.call("GET", "/permissions")
    assert set(snapshot) == {"mode", "agents"}
    assert snapshot["mode"] == "ask"
    hooks = permission(snapshot, "gemini-cli", "hooks")
    assert (hooks["state"], "effect_error" in hooks) == ("pending", False)
    assert not (shared.home / ".gemini").exists()


def test_mj_grants_reports_a_malformed_file_and_revokes(shared):
    hooks = shared.home / ".codex/hooks.json"
    hooks.parent.mkdir()
    hooks.write_text("{,}")
    refused = shared.mj("permissions", "grant", "codex")
    assert refused.returncode == 1
    assert f"codex hooks is granted, but {hooks} is malformed" in refused.stderr
    [unapplied] = shared.call("GET", "/permissions")["unapplied_grants"]
    assert unapplied == {
        "agent": "codex",
        "agent_display_name": "Codex",
        "key": "hooks",
        "title": "Install Codex hooks",
        "reason": unapplied["reason"],
    }

    hooks.write_text("{}")
    assert "unapplied_grants" not in answer(shared, "codex", "hooks")
    assert "hook-post codex" in hooks.read_text()
    listed = [line.split()[:3] for line in shared.mj("permissions").stdout.splitlines()]
    assert ["codex", "transcripts", "granted"] in listed
    assert ["junie", "transcripts", "pending"] not in listed

    assert shared.mj("permissions", "revoke", "codex", "hooks").returncode == 0
    assert hooks.read_text() == "{}"


def test_the_task_eta_alias_edits_claudes_instructions(shared):
    instructions = shared.home / ".claude/CLAUDE.md"
    for method, enabled in [("GET", False), ("POST", True), ("GET", True), ("DELETE", False)]:
        assert shared.monitor(method, TASK_ETA).json == {"task_eta_enabled": enabled}
        assert instructions.exists() == enabled


def test_reload_takes_grants_only_from_a_readable_store(shared):
    store = Path(shared.data_dir, "permissions.json")
    store.write_text(json.dumps({"version": 1, "agents": {"dsh": {"transcripts": "granted"}}}))
    offered = {"answers": [{"agent": "pi", "permission": "hooks", "grant": True}]}
    snapshot = shared.monitor("POST", RELOAD, offered).json
    assert permission(snapshot, "dsh", "transcripts")["state"] == "granted"
    assert permission(snapshot, "pi", "hooks")["state"] == "pending"

    store.write_text("{")
    assert shared.monitor("POST", RELOAD).status == 500
    assert shared.call("GET", "/permissions") == snapshot
    store.unlink()


@pytest.mark.parametrize("path", ["/api/v1/permissions/answer", RELOAD, TASK_ETA])
def test_another_sites_page_cannot_change_consent(shared, path):
    headers = {"Origin": "https://example.invalid"}
    assert shared.monitor("POST", path, {"answers": []}, headers=headers).status == 403
