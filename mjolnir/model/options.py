"""A session's options: its sub-agents, reviewers and budget. Pure."""

from typing import Literal

from attrs import Factory, frozen

from mjolnir.model.holds import Budget

TaskType = Literal["straightforward", "subtle"]


@frozen
class ModelSelection:
    model: str
    effort: str | None = None


@frozen
class SubagentPolicy:
    """A task type that is left out follows the configuration."""

    mode: Literal["native", "mjolnir", "none"] = "native"
    straightforward: ModelSelection | None = None
    subtle: ModelSelection | None = None


@frozen
class ReviewPolicy:
    """Without reviewers of its own, it has the configuration's."""

    mode: Literal["off", "push"]
    reviewers: tuple[ModelSelection, ...] = ()


@frozen
class SessionOptions:
    """They are kept on resume, move and fork."""

    subagents: SubagentPolicy = Factory(SubagentPolicy)
    oracle: bool = False
    oracle_choice: ModelSelection | None = None
    review: ReviewPolicy | None = None
    no_project_memory: bool = False
    no_github_events: bool = False
    budget: Budget | None = None

    @property
    def for_helper(self) -> "SessionOptions":
        return SessionOptions(
            SubagentPolicy("none"),
            no_project_memory=self.no_project_memory,
            no_github_events=self.no_github_events,
        )


@frozen
class OptionsRequest:
    """On a move, whatever is None stays as it is."""

    subagents: SubagentPolicy | None = None
    oracle: bool | None = None
    oracle_choice: ModelSelection | None = None
    remember_oracle: bool = False
