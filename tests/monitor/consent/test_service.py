import json

import pytest

from mjolnir.model.errors import Failed, Invalid
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.consent.permissions import AGENTS
from tests.support.consent import Machine, finished


def store(machine, agents):
    machine.store.write_text(json.dumps({"version": 1, "agents": agents}))


def test_every_adapter_has_its_permission():
    declared = {(each.name, each.display_name, each.permissions[0].key) for each in AGENTS}
    assert {(a.name, a.display_name, a.read_permission) for a in ADAPTERS.values()} <= declared


def test_an_answer_is_stored_before_it_is_announced_and_only_a_change_is(tmp_path):
    machine, heard = Machine(tmp_path), []
    machine.consent.subscribe(lambda: heard.append(json.loads(machine.store.read_text())))
    assert machine.view("codex", "transcripts").state == "pending"
    for _ in range(2):
        machine.answer("codex", "transcripts", True)
    assert heard == [{"version": 1, "agents": {"codex": {"transcripts": "granted"}}}]
    assert Machine(tmp_path).consent.is_granted("codex", "transcripts")


def test_one_unknown_permission_refuses_all_the_answers(tmp_path):
    machine = Machine(tmp_path)
    with pytest.raises(Invalid, match="it has transcripts, hooks"):
        finished(machine.consent.answer({("codex", "hooks"): True, ("codex", "hook"): True}))
    assert not machine.store.exists()


def test_reload_makes_and_undoes_what_another_program_stored(tmp_path):
    machine = Machine(tmp_path)
    store(machine, {"codex": {"hooks": "granted"}})
    finished(machine.consent.reload())
    assert ".codex/hooks.json" in machine.tree()
    machine.store.unlink()
    finished(machine.consent.reload())
    assert machine.tree() == {}


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"version": 2, "agents": {}}', '{"agents": {"pi": {"hooks": true}}}']
)
def test_a_store_that_cannot_be_read_changes_nothing(tmp_path, text):
    machine = Machine(tmp_path)
    machine.answer("codex", "hooks", True)
    installed = machine.tree()
    machine.store.write_text(text)
    for change in (machine.consent.reload(), machine.consent.answer({("pi", "hooks"): True})):
        with pytest.raises(Failed, match=r"permissions\.json"):
            finished(change)
    assert machine.consent.is_granted("codex", "hooks")

    restarted = Machine(tmp_path, "grant-all")
    assert not restarted.consent.is_granted("codex", "transcripts")
    assert "permissions.json" in restarted.snapshot().store_error
    assert (machine.store.read_text(), machine.tree()) == (text, installed)


def test_grant_all_heeds_a_refusal_spares_absent_agents_and_ends_with_the_mode(tmp_path):
    machine = Machine(tmp_path)
    (machine.home / ".codex").mkdir()
    machine.answer("pi", "transcripts", False)
    assert [each.name for each in machine.snapshot().agents if each.detected] == [
        "codex",
        "mjolnir",
        "launcher",
    ]

    generous = Machine(tmp_path, "grant-all")
    assert generous.consent.is_granted("mjolnir", "sessions")
    assert not generous.consent.is_granted("pi", "transcripts")
    assert set(machine.tree()) == {".codex", ".codex/hooks.json"}

    assert not Machine(tmp_path).consent.is_granted("codex", "hooks")
    assert set(machine.tree()) == {".codex"}
