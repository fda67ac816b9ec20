"""The fields with which create and move choose a session's sub-agents, oracle and reviewers."""

from typing import Literal

from attrs import field, frozen

from mjolnir.api.control import validators
from mjolnir.config.features import MAX_REVIEWERS
from mjolnir.model.errors import Invalid
from mjolnir.model.options import ModelSelection, OptionsRequest, ReviewPolicy, SubagentPolicy


@frozen
class ChoiceRequest:
    model: str = field(validator=validators.name)
    effort: str | None = field(default=None, validator=validators.name)

    def __attrs_post_init__(self) -> None:
        if self.effort == "adaptive":
            raise Invalid("`effort` cannot be adaptive; leave it out for the agent's default")


@frozen
class SubagentsRequest:
    """`all_models` and `single_model` are read as `mjolnir`. `model` and `effort` are ignored."""

    mode: Literal["native", "mjolnir", "none", "all_models", "single_model"]
    straightforward: ChoiceRequest | None = None
    subtle: ChoiceRequest | None = None
    model: str | None = None
    effort: str | None = None

    @property
    def policy(self) -> SubagentPolicy:
        match self.mode:
            case "native" | "none" if self.straightforward or self.subtle:
                raise Invalid("`subagents` takes task choices only with the mode mjolnir")
            case "native" | "none":
                return SubagentPolicy(self.mode)
        return SubagentPolicy("mjolnir", _selection(self.straightforward), _selection(self.subtle))


@frozen
class ReviewRequest:
    mode: Literal["off", "push"]
    reviewers: tuple[ChoiceRequest, ...] = ()

    def __attrs_post_init__(self) -> None:
        if len(self.reviewers) > MAX_REVIEWERS:
            raise Invalid(f"`review.reviewers` can list at most {MAX_REVIEWERS}")

    @property
    def policy(self) -> ReviewPolicy:
        chosen = (ModelSelection(each.model, each.effort) for each in self.reviewers)
        return ReviewPolicy(self.mode, tuple(chosen))


def options_request(
    subagents: SubagentsRequest | None,
    oracle: bool | None,
    oracle_choice: ChoiceRequest | None,
    remember_oracle: bool = False,
) -> OptionsRequest:
    policy = subagents.policy if subagents else None
    return OptionsRequest(policy, oracle, _selection(oracle_choice), remember_oracle)


def _selection(choice: ChoiceRequest | None) -> ModelSelection | None:
    return ModelSelection(choice.model, choice.effort) if choice else None
