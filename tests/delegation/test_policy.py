from types import SimpleNamespace

import pytest

from mjolnir.config.features import ModelChoice, SubagentSettings
from mjolnir.delegation.policy import choice_to_spawn, settle_oracle, settle_subagents
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.options import ModelSelection, OptionsRequest, SessionOptions, SubagentPolicy

BARE = SimpleNamespace(subagents=SubagentSettings())
CHOSEN = SimpleNamespace(subagents=SubagentSettings(straightforward=ModelChoice("small")))
LARGE = ModelSelection("large")


def test_a_session_overrides_one_task_type_and_follows_the_configuration_for_the_other():
    options = SessionOptions(SubagentPolicy("mjolnir", subtle=LARGE))
    assert choice_to_spawn(CHOSEN, options, "subtle") == LARGE
    assert choice_to_spawn(CHOSEN, options, "straightforward") == ModelSelection("small")
    with pytest.raises(
        Conflict, match=r"\[subagents.straightforward\].*--subagent-straightforward"
    ):
        choice_to_spawn(BARE, options, "straightforward")
    with pytest.raises(Conflict, match="native"):
        choice_to_spawn(CHOSEN, SessionOptions(), "straightforward")


def test_dsh_has_no_native_mode_and_only_some_kinds_can_be_parents():
    assert settle_subagents(BARE, "dsh", SubagentPolicy(), None).mode == "none"
    for kind, mode in [("dsh", "native"), ("gemini", "mjolnir"), ("shell", "mjolnir")]:
        with pytest.raises(Invalid):
            settle_subagents(CHOSEN, kind, SubagentPolicy(), SubagentPolicy(mode))


def test_an_oracle_without_a_model_is_off_with_a_notice():
    options, notice = settle_oracle(BARE, "claude", SessionOptions(), OptionsRequest(oracle=True))
    assert not options.oracle
    assert "[subagents.oracle]" in notice


def test_a_choice_of_oracle_turns_it_on_and_outlasts_turning_it_off():
    options, _ = settle_oracle(
        BARE, "claude", SessionOptions(), OptionsRequest(oracle_choice=LARGE)
    )
    assert options.oracle
    assert settle_oracle(BARE, "claude", options, OptionsRequest()) == (options, None)
    options, _ = settle_oracle(BARE, "claude", options, OptionsRequest(oracle=False))
    assert (options.oracle, options.oracle_choice) == (False, LARGE)
