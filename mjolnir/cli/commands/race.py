"""`mj race`, which gives one task to several agents at once."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.commands.projects import show_trust
from mjolnir.cli.display.output import Failure, print_json, warn
from mjolnir.cli.options.budgets import budget_of, budget_options
from mjolnir.cli.options.shared import (
    complete_profile,
    complete_session,
    complete_target,
    json_option,
    require_text,
    text_input,
)
from mjolnir.cli.race.judging import Rules
from mjolnir.cli.race.ranking import RaceEntry, ranked
from mjolnir.cli.race.results import print_results, results_as_json
from mjolnir.cli.race.running import run_race
from mjolnir.cli.sessions.creating import create, with_defaults, with_project
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Disconnected
from mjolnir.client.json_object import if_set, merged, read
from mjolnir.client.shapes import CreateRequest, Options, ProjectQuery, SessionCommands, TrustView

MAX_ENTRIES = 16


@click.command()
@text_input()
@click.option("--check", metavar="COMMAND", help="What must pass. Default: the project's check.")
@click.option(
    "--profile",
    "agents",
    multiple=True,
    metavar="ID[:MODEL]",
    shell_complete=complete_profile,
    help="An agent to enter. Repeat it for each.",
)
@click.option("-n", "copies", type=click.IntRange(1), metavar="N", help="Sessions for each agent.")
@click.option("--target", metavar="ID", shell_complete=complete_target, help="Where they run.")
@click.option(
    "--project-directory", type=click.Path(readable=False), metavar="DIR", help="The project."
)
@click.option("--bundle", metavar="ID", help="The configured bundle to work on.")
@click.option("--dirty", is_flag=True, help="Start from the project's uncommitted changes too.")
@budget_options
@click.option(
    "--timeout", type=click.IntRange(1, 10**6), metavar="SECONDS", help="Interrupt a slower agent."
)
@click.option(
    "--check-timeout",
    type=click.IntRange(1, 3600),
    default=600,
    metavar="SECONDS",
    help="Fail a slower check. The default is 600.",
)
@click.option(
    "-s",
    "--session",
    "sessions",
    multiple=True,
    metavar="ID",
    shell_complete=complete_session,
    help="Judge this session instead of starting any. Repeat it for each.",
)
@json_option
@pass_app
def race(
    app: App,
    text: str | None,
    text_file: str | None,
    check: str | None,
    agents: tuple[str, ...],
    copies: int | None,
    target: str | None,
    project_directory: str | None,
    bundle: str | None,
    dirty: bool,
    budget_usd: float | None,
    budget_tokens: int | None,
    timeout: int | None,
    check_timeout: int,
    sessions: tuple[str, ...],
    as_json: bool,
) -> None:
    """Give a task to several agents, and rank their work by a check.

    Each works in a clone of its own, where COMMAND is then run. Of those that pass, the
    cheapest wins, and then the smallest diff. A budget is for each entry. The exit status is 1 if
    none passes.
    """
    if check is not None and not check.strip():
        raise click.UsageError("--check is empty, so anything would pass.")
    if (len(sessions) or (len(agents) or 1) * (copies or 1)) > MAX_ENTRIES:
        raise click.UsageError(f"A race has at most {MAX_ENTRIES} entries.")
    request = CreateRequest(
        target_id=target,
        bundle_id=bundle,
        project_directory=project_directory and os.path.abspath(project_directory),
        include_uncommitted=if_set(dirty),
        budget=budget_of(budget_usd, budget_tokens),
    )
    if not sessions:
        request = merged(with_project(request), CreateRequest(prompt=require_text(text, text_file)))
        check = check or _check_of_project(app, request)
        entrants = _start(app, request, agents, copies or 1)
    elif request or agents or copies or text or text_file:
        raise click.UsageError("With --session, a task and the options for starting do not apply.")
    else:
        check = check or _check_of_session(app, sessions[0])
        entrants = _existing(app, sessions)
    entries: list[RaceEntry] = []
    try:
        entries.extend(entrants)
        ranking = ranked(run_race(app, entries, Rules(check, check_timeout, timeout)))
    except (KeyboardInterrupt, Disconnected):
        _say_how_to_return(app, entries, check)
        raise
    if as_json:
        print_json(json.dumps(results_as_json(ranking)).encode())
    else:
        print_results(app, ranking)
    if not ranking[0].can_win:
        click.get_current_context().exit(1)


def _check_of_project(app: App, request: CreateRequest) -> str:
    project = ProjectQuery(
        project_directory=request.project_directory,
        bundle_id=request.bundle_id,
        target_id=None if request.project_is_local else request.target_id,
    )
    view = read(show_trust(app, project), TrustView)
    if view.errors and not view.in_force.check:
        raise Failure("\n".join(view.errors))
    return _required(app, view.in_force.check, awaits_trust=not view.trusted)


def _check_of_session(app: App, prefix: str) -> str:
    found = app.client.get(
        route("sessions", app.session_id(prefix), "project-commands"), SessionCommands
    )
    return _required(app, found.commands.check, found.awaits_trust)


def _required(app: App, check: str | None, awaits_trust: bool) -> str:
    if check is None:
        how = "trust the project's" if awaits_trust else "give the project one"
        command = app.command_line("trust" if awaits_trust else "init")
        raise click.UsageError(f"A race needs a check. Give --check, or {how} with `{command}`.")
    return check


def _start(
    app: App, request: CreateRequest, agents: Sequence[str], copies: int
) -> Iterator[RaceEntry]:
    """Once one has started, another's failure to start does not end the race."""
    profiles = [each.id for each in app.client.get("/options", Options).profiles]
    if unknown := [each for each in agents if each.partition(":")[0] not in profiles]:
        raise Failure(f"there is no profile {unknown[0]!r}; the profiles are {', '.join(profiles)}")
    for number, agent in enumerate([*(agents or [""])] * copies):
        profile, _, model = agent.partition(":")
        # Without this, a directory that has no Git would be shared by them all.
        own = CreateRequest(
            profile_id=profile or None, model=model or None, create_managed_worktree=True
        )
        try:
            whole = with_defaults(app, merged(request, own))
            created = create(app, whole)
        except ClientError as error:
            if number == 0:
                raise
            yield RaceEntry(agent, None, problem=str(error))
            continue
        if number == 0 and created.notice:
            warn(created.notice)
        yield RaceEntry(agent or str(whole.profile_id), created.session_id)


def _existing(app: App, prefixes: Sequence[str]) -> Iterator[RaceEntry]:
    found = map(app.session, prefixes)
    yield from dict.fromkeys(RaceEntry(each.profile_id, each.id) for each in found)


def _say_how_to_return(app: App, entries: Sequence[RaceEntry], check: str) -> None:
    if named := "".join(f" -s {e.session_id[:SHORT_ID]}" for e in entries if e.session_id):
        warn("\nThe agents go on working. To pick the race up again:")
        warn(f"  {app.command_line('race')}{named} --check {shlex.quote(check)}")
