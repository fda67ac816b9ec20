import json

import pytest

from tests.support.workers import state_of


def requests(link, *methods):
    asked = json.loads(link.turn("requests")["text"])
    return [params for method, params in asked if method in methods]


def values_set(link):
    return [params["value"] for params in requests(link, "session/set_config_option")]


def current(link):
    return {option["key"]: option["current"] for option in state_of(link).options}


def test_a_setting_waits_for_the_agent_and_a_prompt_for_the_setting(worker):
    change = {"command_id": "c", "kind": "set_config", "key": "model", "value": "large"}
    link = worker.run(commands=[change, {"command_id": "p", "kind": "prompt", "text": "hi"}])
    started = link.wait_for("turn_started")["n"]
    types = [record["type"] for record in link.records[started - 4 : started]]
    assert types == ["options", "setting", "command_ended", "turn_started"]
    assert (current(link)["model"], state_of(link).settings) == ("large", {"model": "large"})


@pytest.mark.parametrize(
    ("quirks", "key", "message"),
    [
        ("", "model", "no such choice"),
        ("", "colour", "no setting"),
        ("models=a+b", "model", "a, b"),
    ],
)
def test_a_bad_setting_is_rejected_with_the_reason(worker, quirks, key, message):
    link = worker.run(quirks)
    ended = link.command("set_config", key=key, value="huge")
    assert ended["outcome"] == "rejected"
    assert message in ended["message"]
    assert state_of(link).settings == {}


@pytest.mark.parametrize(
    ("quirks", "reason"),
    [
        ("hang-on=session/set_config_option", "timed_out"),
        ("exit-on=session/set_config_option", "startup_failed"),
        ("refuse=session/new", "startup_failed"),
    ],
)
def test_a_setting_always_ends(worker, quirks, reason):
    link = worker.run(quirks, environment={"MJ_AGENT_START_TIMEOUT_MS": "5000"})
    assert link.command("set_config", key="model", value="large")["reason"] == reason


def test_a_parked_agent_rejects_a_setting(link):
    link.submit("hold", purpose="suspend", park=True)
    assert link.command("set_config", key="model", value="large")["outcome"] == "rejected"


def test_a_model_in_the_older_form_is_set_by_its_own_method(worker):
    link = worker.run("models=a+b")
    link.command("set_config", key="model", value="b")
    assert current(link) == {"model": "b"}
    assert [each["modelId"] for each in requests(link, "session/set_model")] == ["b"]


@pytest.mark.parametrize("quirk", ["resume", "null-load"])
def test_settings_come_back_in_order_after_a_restart(worker, quirk):
    link = worker.run(f"mode-option=ask+plan,{quirk}")
    for key, value in (("mode", "plan"), ("effort", "high"), ("model", "large")):
        link.command("set_config", key=key, value=value)
    link.turn("say: hi")
    worker.kill()
    assert values_set(worker.run()) == ["large", "high", "plan"]


def test_a_chosen_effort_outlasts_a_change_of_model(worker):
    link = worker.run("model-resets")
    link.command("set_config", key="effort", value="high")
    link.command("set_config", key="model", value="large")
    assert current(link) == {"model": "large", "effort": "high"}


def test_a_setting_that_no_longer_applies_gives_a_notice(worker, link):
    link.command("set_config", key="effort", value="high")
    link.command("set_config", key="model", value="large")
    worker.kill()
    link = worker.run("narrow-model")
    assert "effort = high no longer applies" in link.wait_for("notice")["text"]
    assert link.turn("say: on")["text"] == "on"


def test_a_clear_waits_its_turn_keeps_the_settings_and_lasts(worker):
    link = worker.run("close")
    link.command("set_config", key="model", value="large")
    running = link.prompt("until: go")
    old = link.wait_for("agent_ready")["native_id"]
    brief, clear = link.submit("brief", text="Old news."), link.submit("clear")
    after = link.prompt("recall")
    assert state_of(link).queue == [clear, after]
    (worker.cwd / "go").touch()
    assert link.ending(after)["text"] == "recall"
    assert link.ending(running)["n"] < link.wait_for("cleared")["n"]
    assert link.wait_for("command_ended", command_id=clear)["outcome"] == "succeeded"
    assert link.wait_for("command_ended", command_id=brief)["outcome"] == "cancelled"
    assert requests(link, "session/close") == [{"sessionId": old}]
    assert values_set(link) == ["large", "large"]
    link.command("clear")
    worker.kill()
    assert worker.run().turn("recall")["text"] == "recall"


def test_a_failed_clear_leaves_the_conversation(worker):
    link = worker.run("close,one-session")
    link.turn("say: kept")
    assert link.command("clear")["outcome"] == "failed"
    assert link.turn("recall")["text"] == "say: kept | recall"
    assert not requests(link, "session/close")


def test_emptying_the_queue_cancels_a_clear_unless_it_has_begun(worker):
    link = worker.run("close,hang-on=session/close")
    link.wait_for("agent_ready")
    begun, waiting = link.submit("clear"), link.submit("clear")
    link.submit("clear_queue")
    assert link.wait_for("command_ended", command_id=waiting)["outcome"] == "cancelled"
    assert state_of(link).queue == [begun]
