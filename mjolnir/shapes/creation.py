"""Making a session: a new one, or one that was started by hand."""

from typing import Literal

from attrs import field, frozen

from mjolnir.config.features import MAX_REVIEWERS
from mjolnir.model.errors import Invalid
from mjolnir.model.holds import Budget
from mjolnir.model.options import ModelSelection, OptionsRequest, ReviewPolicy, SubagentPolicy
from mjolnir.shapes import validators
from mjolnir.shapes.attachments import AttachmentRequest, few

_MOST = {"usd": 10**9, "tokens": 10**15}


@frozen
class BudgetRequest:
    """Dollars, tokens or both. Zero lets nothing through."""

    usd: float | None = None
    tokens: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.usd is None and self.tokens is None:
            raise Invalid("a budget needs `usd`, `tokens` or both")
        for name, most in _MOST.items():
            if not 0 <= (getattr(self, name) or 0) <= most:
                raise Invalid(f"a budget's `{name}` must be from 0 to {most}")

    @property
    def budget(self) -> Budget:
        return Budget(self.usd, self.tokens)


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


@frozen
class MountRequest:
    source: str = field(validator=validators.absolute_path)
    destination: str = field(validator=validators.absolute_path)


@frozen
class CreateRequest:
    """`start_from` is any branch, tag or commit, and `new_branch` is a branch to make there."""

    workspace_id: str | None = None
    profile_id: str | None = None
    target_id: str | None = None
    bundle_id: str | None = None
    project_directory: str | None = field(default=None, validator=validators.absolute_path)
    project_is_local: bool = False
    create_managed_worktree: bool | None = None
    at: str | None = None
    branch: str | None = None
    base: str | None = None
    start_from: str | None = None
    new_branch: str | None = None
    no_later_history: bool = False
    include_uncommitted: bool = False
    title: str | None = field(default=None, validator=validators.title)
    prompt: str | None = field(default=None, validator=validators.prompt_text)
    attachments: tuple[AttachmentRequest, ...] | None = field(default=None, validator=few)
    model: str | None = None
    effort: str | None = None
    subagents: SubagentsRequest | None = None
    oracle: bool | None = None
    oracle_choice: ChoiceRequest | None = None
    # For an interactive launch: the profile's later sessions follow this one's `oracle`.
    remember_oracle: bool = False
    review: ReviewRequest | None = None
    no_project_memory: bool = False
    no_github_events: bool = False
    budget: BudgetRequest | None = None
    cpus: float | None = None
    memory_bytes: int | None = None
    remember_container_size: bool = False
    additional_mounts: tuple[MountRequest, ...] = ()
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class ImportRequest:
    """`harness` and `session` may be the `agent` and `id` of a member of the fleet."""

    harness: str
    session: str | None = field(default=None, validator=validators.name)
    latest: bool = False
    profile_id: str | None = None
    workspace_id: str | None = None
    bundle_id: str | None = None
    title: str | None = field(default=None, validator=validators.title)
    include_uncommitted: bool = False
    allow_omitted_non_git: bool = False
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)

    def __attrs_post_init__(self) -> None:
        if self.latest == (self.session is not None):
            raise Invalid("an import needs either `session` or `latest`")


@frozen
class Adopted:
    session_id: str
    native_id: str
    profile_id: str
    directory: str
    title: str
    notice: str | None
