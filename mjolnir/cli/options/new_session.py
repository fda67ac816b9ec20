"""The options of `mj new` and `mj run`, and the create request that they make."""

import os
from typing import Any, Literal

import click

from mjolnir.cli.options.budgets import budget_of, budget_options
from mjolnir.cli.options.shared import Decorator, destination_options, stacked
from mjolnir.client.json_object import if_set
from mjolnir.client.shapes import (
    ChoiceRequest,
    CreateRequest,
    MountRequest,
    ReviewRequest,
    SubagentsRequest,
)

MAX_REVIEWERS = 3

_SUBAGENT_ROLES = ("straightforward", "subtle", "oracle")


def launch_options() -> Decorator:
    option = click.option
    return stacked(
        destination_options,
        option(
            "--project-directory",
            type=click.Path(readable=False),
            metavar="DIR",
            help="The project to work on.",
        ),
        option("--bundle", "bundle_id", metavar="ID", help="The configured bundle to work on."),
        option("--dirty", is_flag=True, help="Start from the project's uncommitted changes too."),
        option("--in-place", is_flag=True, help="Work in the directory itself, not in a clone."),
        option("--workspace-id", metavar="ID", help="The workspace, by id."),
        option("--title", help="A title for the session."),
        option("--model", help="The model to use."),
        option("--effort", help="The model's reasoning effort."),
        budget_options,
        option("--at", metavar="COMMIT", help="Start a bundle at this full commit id."),
        option("--branch", help="The branch to check out, or with --at to create."),
        option("--base", metavar="REVISION", help="What `mj diff` compares against."),
        option("--no-later-history", is_flag=True, help="With --at, hide later commits."),
        option("--cpus", type=click.IntRange(1), metavar="N", help="A container's CPU limit."),
        option(
            "--memory-gib", type=click.IntRange(1), metavar="N", help="A container's memory limit."
        ),
        option("--remember-size", is_flag=True, help="Make that size the host's default."),
        option(
            "--mount",
            multiple=True,
            metavar="SOURCE:DESTINATION",
            help="Show a directory of a container's host inside it. The agent cannot change it.",
        ),
        option("--no-project-memory", is_flag=True, help="Start without the project's memory."),
        option("--no-github-events", is_flag=True, help="Deliver no GitHub events."),
        option("--review", type=click.Choice(["off", "push"]), help="Review before each push."),
        option(
            "--reviewer",
            multiple=True,
            metavar="MODEL[:EFFORT]",
            help=f"A reviewer, up to {MAX_REVIEWERS} times.",
        ),
        option(
            "--subagents",
            type=click.Choice(["native", "mjolnir", "none"]),
            help="Who runs sub-agents.",
        ),
        option("--oracle", type=click.Choice(["enabled", "disabled"]), help="A read-only advisor."),
        *(
            option(f"--subagent-{role}{suffix}", metavar=what.upper(), help=f"The {role} {what}.")
            for role in _SUBAGENT_ROLES
            for suffix, what in (("", "model"), ("-effort", "effort"))
        ),
    )


def create_request(flags: dict[str, Any]) -> CreateRequest:
    """Has a field for each flag that was given, and no others."""
    if flags["dirty"] and flags["in_place"]:
        raise click.UsageError("--dirty is for a clone; with --in-place the changes are there.")
    directory, memory, oracle = flags["project_directory"], flags["memory_gib"], flags["oracle"]
    return CreateRequest(
        workspace_id=flags["workspace_id"],
        profile_id=flags["profile_id"],
        target_id=flags["target_id"],
        bundle_id=flags["bundle_id"],
        title=flags["title"],
        model=flags["model"],
        effort=flags["effort"],
        at=flags["at"],
        branch=flags["branch"],
        base=flags["base"],
        cpus=flags["cpus"],
        no_later_history=if_set(flags["no_later_history"]),
        no_project_memory=if_set(flags["no_project_memory"]),
        no_github_events=if_set(flags["no_github_events"]),
        project_directory=directory and os.path.abspath(directory),
        include_uncommitted=if_set(flags["dirty"]),
        create_managed_worktree=False if flags["in_place"] else None,
        budget=budget_of(flags["budget_usd"], flags["budget_tokens"]),
        memory_bytes=memory and memory * 2**30,
        remember_container_size=if_set(flags["remember_size"]),
        additional_mounts=if_set(tuple(map(_mount, flags["mount"]))),
        review=_review(flags["review"], flags["reviewer"]),
        subagents=_subagents(flags),
        oracle=oracle and oracle == "enabled",
        oracle_choice=_subagent_choice(flags, "oracle"),
    )


def _mount(text: str) -> MountRequest:
    source, colon, destination = text.rpartition(":")
    if not (source and colon):
        raise click.UsageError(f"--mount takes SOURCE:DESTINATION, not {text!r}.")
    return MountRequest(source=os.path.abspath(source), destination=destination)


def _review(
    mode: Literal["off", "push"] | None, reviewers: tuple[str, ...]
) -> ReviewRequest | None:
    if len(reviewers) > MAX_REVIEWERS:
        raise click.UsageError(f"--reviewer can be given at most {MAX_REVIEWERS} times.")
    if not (mode or reviewers):
        return None
    return ReviewRequest(mode=mode or "push", reviewers=if_set(tuple(map(_reviewer, reviewers))))


def _reviewer(text: str) -> ChoiceRequest:
    model, colon, effort = text.rpartition(":")
    return ChoiceRequest(model=model, effort=effort) if colon else ChoiceRequest(model=text)


def _subagents(flags: dict[str, Any]) -> SubagentsRequest | None:
    plain, subtle = _subagent_choice(flags, "straightforward"), _subagent_choice(flags, "subtle")
    if not (flags["subagents"] or plain or subtle):
        return None
    mode: Any = flags["subagents"] or "mjolnir"
    return SubagentsRequest(mode=mode, straightforward=plain, subtle=subtle)


def _subagent_choice(flags: dict[str, Any], role: str) -> ChoiceRequest | None:
    model, effort = flags[f"subagent_{role}"], flags[f"subagent_{role}_effort"]
    if model is None and effort is not None:
        raise click.UsageError(f"--subagent-{role}-effort needs --subagent-{role}.")
    return None if model is None else ChoiceRequest(model=model, effort=effort)
