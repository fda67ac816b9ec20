import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import SCRIPTED_AGENT
from tests.support.sessions import create_session, creation, scripted_profile, start_session


def values(choices):
    return [choice["value"] for choice in choices]


def current(session):
    return {option["key"]: option["current"] for option in session["config_options"]}


def counting_profile(name, log, before=""):
    """A profile whose agent writes a line each time that it is started."""
    script = f"echo started >> {log}; {before} exec {sys.executable} {SCRIPTED_AGENT}"
    return f'[profiles.{name}]\nkind = "acp"\ncommand = ["/bin/sh", "-c", "{script}"]\n'


@pytest.mark.slow
def test_a_profiles_models_are_probed_once_and_remembered_across_a_restart(own, tmp_path):
    log = tmp_path / "starts"
    own.configure(counting_profile("counted", log))
    with ThreadPoolExecutor(4) as pool:
        offers = list(pool.map(lambda _: own.call("GET", "/profiles/counted/config"), range(4)))
    assert offers == [offers[0]] * 4
    assert (offers[0]["model"], values(offers[0]["models"])) == ("small", ["small", "large"])
    assert values(offers[0]["efforts"]) == ["low", "high"]
    own.stop()
    assert own.start().call("GET", "/profiles/counted/config") == offers[0]
    assert own.call("GET", "/profiles/counted/config?model=small") == offers[0]
    assert log.read_text().count("started") == 1
    assert own.call("GET", "/profiles/counted/config?model=large")["model"] == "large"
    assert own.call("GET", "/sessions") == {"sessions": []}

    own.configure(counting_profile("counted", log) + 'environment = { CHANGED = "1" }')
    own.call("GET", "/profiles/counted/config")
    assert log.read_text().count("started") == 3


def test_a_probe_that_fails_says_why_and_can_be_tried_again(own, tmp_path):
    check = f"test -e {tmp_path}/fixed || exit 9;"
    own.configure(counting_profile("flaky", tmp_path / "starts", check))
    failed = own.request("GET", "/profiles/flaky/config")
    assert (failed.status, "9" in failed.json["error"]) == (503, True)
    (tmp_path / "fixed").touch()
    assert own.request("GET", "/profiles/flaky/config").status == 200
    assert own.request("GET", "/profiles/absent/config").status == 404
    assert own.request("GET", "/profiles/flaky/config?model=absent").status == 400


@pytest.mark.slow
def test_an_allow_list_limits_what_is_shown_and_chosen(own, project):
    own.configure(scripted_profile("limited") + 'models = ["elsewhere"]')
    assert values(own.call("GET", "/profiles/limited/config")["models"]) == ["small"]
    everything = own.call("GET", "/profiles/limited/config?unrestricted=true")
    assert values(everything["models"]) == ["small", "large"]
    body = creation(own, project, profile_id="limited", model="large")
    assert own.request("POST", "/sessions", body).status == 400
    session = start_session(own, project, profile_id="limited")
    assert session.request("PATCH", "/config", {"key": "model", "value": "large"}).status == 400


@pytest.mark.slow
def test_a_model_alone_chooses_a_subscription_that_offers_it(own, project):
    own.configure(
        scripted_profile("priced", SOME_API_KEY="dummy")
        + scripted_profile("limited")
        + 'models = ["small"]\n'
        + scripted_profile("broken", "exit-on=initialize")
    )
    session = start_session(own, project, profile_id=None, model="large", effort="high")
    assert session.get()["profile_id"] == "scripted"
    assert current(session.get()) == {"model": "large", "effort": "high"}
    for fields in ({"model": "huge"}, {"model": "large", "effort": "extreme"}):
        for profile_id in (None, "scripted"):
            body = creation(own, project, profile_id=profile_id, **fields)
            refused = own.request("POST", "/sessions", body)
            assert (refused.status, "available: " in refused.json["error"]) == (400, True)


@pytest.mark.slow
def test_a_setting_is_applied_at_once_and_again_after_a_clear_and_a_resume(session):
    changed = session.request("PATCH", "/config", {"key": "model", "value": "large"})
    assert (changed.status, current(changed.json)["model"]) == (200, "large")
    for key, value in (("model", "huge"), ("colour", "red")):
        assert session.request("PATCH", "/config", {"key": key, "value": value}).status == 400
    session.turn("/clear")
    assert current(session.get())["model"] == "large"
    session.answer("say: hi")
    session.suspend()
    assert session.request("PATCH", "/config", {"key": "model", "value": "small"}).status == 409
    assert current(session.resume()["session"])["model"] == "large"


@pytest.mark.slow
def test_a_setting_that_the_session_refuses_holds_back_its_first_prompt(own, project, tmp_path):
    quirk = "export SCRIPTED_AGENT_QUIRKS=refuse=session/set_config_option"
    own.configure(counting_profile("fickle", tmp_path / "log", f"test -e README.md && {quirk};"))
    session = create_session(own, project, profile_id="fickle", effort="high", prompt="say: first")
    failed = session.wait()
    assert (failed["outcome"], failed["session"]["lifecycle"]) == ("error", "live")
    assert "effort" in failed["message"]
    assert session.request("PATCH", "/config", {"key": "effort", "value": "high"}).status == 409
    assert session.turn("recall")["final_message"] == "recall"
    assert session.wait()["outcome"] == "finished"
