"""Which sub-agents and oracle a session may have, and on which models. Pure."""

from attrs import evolve

from mjolnir.config import Config
from mjolnir.config.features import ModelChoice
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.options import (
    ModelSelection,
    OptionsRequest,
    SessionOptions,
    SubagentPolicy,
    TaskType,
)

SUBAGENT = "subagent"
ORACLE = "oracle"

# The kinds of agent that can be given tools.
TOOL_KINDS = ("claude", "codex", "dsh", "opencode", "acp")


def task_choice(config: Config, policy: SubagentPolicy, task: TaskType) -> ModelSelection | None:
    own: ModelSelection | None = getattr(policy, task)
    return own or _selection(getattr(config.subagents, task))


def oracle_choice(config: Config, options: SessionOptions) -> ModelSelection | None:
    return options.oracle_choice or _selection(config.subagents.oracle)


def missing(name: str) -> str:
    return (
        f"no {name} model is chosen: set [subagents.{name}] in config.toml, "
        f"or create the session with --subagent-{name}"
    )


def choice_to_spawn(config: Config, options: SessionOptions, task: TaskType) -> ModelSelection:
    if options.subagents.mode != "mjolnir":
        raise Conflict(f"this session's sub-agent mode is {options.subagents.mode}, not mjolnir")
    if (choice := task_choice(config, options.subagents, task)) is None:
        raise Conflict(missing(task))
    return choice


def settle_subagents(
    config: Config, kind: str, kept: SubagentPolicy, asked: SubagentPolicy | None
) -> SubagentPolicy:
    """The policy of a session with this kind of agent."""
    policy = asked or kept
    if kind == "dsh" and policy.mode == "native":
        if asked:
            raise Invalid("DSH has no sub-agents of its own, so `subagents.mode` cannot be native")
        return SubagentPolicy("none")
    if asked and policy.mode == "mjolnir":
        if kind not in TOOL_KINDS:
            kinds = ", ".join(TOOL_KINDS)
            raise Invalid(f"`subagents.mode` mjolnir needs an agent of kind {kinds}, not {kind}")
        if task_choice(config, policy, "straightforward") is None:
            raise Invalid(missing("straightforward"))
    return policy


def settle_oracle(
    config: Config, kind: str, options: SessionOptions, asked: OptionsRequest
) -> tuple[SessionOptions, str | None]:
    """With a notice if one was asked for and cannot be had."""
    said = True if asked.oracle is None and asked.oracle_choice else asked.oracle
    options = evolve(
        options,
        oracle=options.oracle if said is None else said,
        oracle_choice=asked.oracle_choice or options.oracle_choice,
    )
    if said and kind == "shell":
        raise Invalid("a shell session has no model to ask an `oracle`")
    if said and oracle_choice(config, options) is None:
        return evolve(options, oracle=False), f"The oracle is off, since {missing(ORACLE)}."
    return options, None


def _selection(configured: ModelChoice | None) -> ModelSelection | None:
    return ModelSelection(configured.model, configured.effort) if configured else None
