"""The options of `mj new` and `mj run`, and the create request that they make."""

import os
from typing import Any

import click

from mjolnir.cli.limits import budget_of, budget_options
from mjolnir.cli.parameters import Decorator, destination_options, stacked
from mjolnir.client.api import given
from mjolnir.protocol import Json

MAX_REVIEWERS = 3

_SUBAGENT_ROLES = ("straightforward", "subtle", "oracle")
_PASSED_ON = (
    "workspace_id",
    "profile_id",
    "target_id",
    "bundle_id",
    "title",
    "model",
    "effort",
    "at",
    "branch",
    "base",
    "cpus",
)
_SWITCHES = ("no_later_history", "no_project_memory", "no_github_events")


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


def create_request(flags: dict[str, Any]) -> Json:
    """Has a field for each flag that was given, and no others."""
    if flags["dirty"] and flags["in_place"]:
        raise click.UsageError("--dirty is for a clone; with --in-place the changes are there.")
    directory, memory, oracle = flags["project_directory"], flags["memory_gib"], flags["oracle"]
    return given(
        **{name: flags[name] for name in _PASSED_ON},
        **{name: flags[name] or None for name in _SWITCHES},
        project_directory=directory and os.path.abspath(directory),
        include_uncommitted=flags["dirty"] or None,
        create_managed_worktree=False if flags["in_place"] else None,
        budget=budget_of(flags["budget_usd"], flags["budget_tokens"]),
        memory_bytes=memory and memory * 2**30,
        remember_container_size=flags["remember_size"] or None,
        additional_mounts=[_mount(each) for each in flags["mount"]] or None,
        review=_review(flags["review"], flags["reviewer"]),
        subagents=_subagents(flags),
        oracle=oracle and oracle == "enabled",
        oracle_choice=_subagent_choice(flags, "oracle"),
    )


def _mount(text: str) -> Json:
    source, colon, destination = text.rpartition(":")
    if not (source and colon):
        raise click.UsageError(f"--mount takes SOURCE:DESTINATION, not {text!r}.")
    return {"source": os.path.abspath(source), "destination": destination}


def _review(mode: str | None, reviewers: tuple[str, ...]) -> Json | None:
    if len(reviewers) > MAX_REVIEWERS:
        raise click.UsageError(f"--reviewer can be given at most {MAX_REVIEWERS} times.")
    if not reviewers:
        return given(mode=mode) or None
    choices = [
        dict(zip(("model", "effort"), each.rsplit(":", 1), strict=False)) for each in reviewers
    ]
    return {"mode": mode or "push", "reviewers": choices}


def _subagents(flags: dict[str, Any]) -> Json | None:
    choices = given(
        straightforward=_subagent_choice(flags, "straightforward"),
        subtle=_subagent_choice(flags, "subtle"),
    )
    mode = flags["subagents"] or ("mjolnir" if choices else None)
    return {"mode": mode, **choices} if mode else None


def _subagent_choice(flags: dict[str, Any], role: str) -> Json | None:
    model, effort = flags[f"subagent_{role}"], flags[f"subagent_{role}_effort"]
    if model is None and effort is not None:
        raise click.UsageError(f"--subagent-{role}-effort needs --subagent-{role}.")
    return given(model=model, effort=effort) or None
