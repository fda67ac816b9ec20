"""`mj sync`, `land` and `landings`, which carry a session's work to its base branch."""

import json
from collections.abc import Sequence
from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import (
    Failure,
    counted,
    note,
    one_line,
    print_json,
    print_table,
    say,
    warn,
)
from mjolnir.cli.display.progress import progress_of
from mjolnir.cli.options.session import Naming, choose, find, session_command
from mjolnir.cli.options.shared import complete_session, json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS, new_command_id, route
from mjolnir.client.json_object import as_dict, if_set, read
from mjolnir.client.shapes import (
    LandedCosts,
    Landings,
    LandingView,
    LandRequest,
    Synced,
    SyncRequest,
)

_OUTPUT_LINES = 20


@session_command(unnamed="only")
@click.option("--branch", metavar="NAME", help="By default, the one that the session began on.")
@click.option("--undo", is_flag=True, help="Rewind the session to just before its last sync.")
@json_option
def sync(app: App, session: str, branch: str | None, undo: bool, as_json: bool) -> None:
    """Merge the base branch into a session, with any commits that you have not pushed.

    Its uncommitted work stays uncommitted. A conflict goes to the agent as a turn.
    """
    if undo and branch:
        raise click.UsageError("--undo takes no --branch.")
    path = route("sessions", session, "sync", *["undo"] * undo)
    with progress_of(app, session):
        response = app.client.request(
            "POST", path, SyncRequest(branch=branch), LONG_SILENCE_SECONDS
        )
    if as_json:
        print_json(response)
    elif undo:
        say("Undid the last sync, and any turn since.")
        note(f"To bring those back: {app.command_line('rewind', session)} --undo")
    else:
        _print_sync(app, session, read(response, Synced))


@click.command()
@click.argument("named", metavar="[SESSION]...", nargs=-1, shell_complete=complete_session)
@click.option(
    "--session", "-s", "more", multiple=True, shell_complete=complete_session, help="One to land."
)
@click.option("--check", metavar="COMMAND", help="By default, the project's trusted `check`.")
@click.option("--branch", metavar="NAME", help="By default, the one that each session began on.")
@click.option("--squash", is_flag=True, help="Make one commit of each session's work.")
@click.option("--push", is_flag=True, help="Push the branch after each landing, never by force.")
@click.option(
    "--rounds",
    type=click.IntRange(0),
    help="How often a change may go back to its agent. The default is 3.",
)
@click.option(
    "--check-timeout",
    "timeout_secs",
    metavar="SECONDS",
    type=click.IntRange(1),
    help="The default is 1800.",
)
@click.option("--detach", "-d", is_flag=True, help="Queue them, and do not wait.")
@json_option
@pass_app
def land(
    app: App,
    /,
    named: Sequence[str],
    more: Sequence[str],
    detach: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Put sessions' work on their base branch, each once it passes a check there.

    A red check or a conflict goes back to the agent. It exits with 1 if any work is kept out.
    """
    rules = Naming(unnamed="only")
    sessions = [find(app, each, rules) for each in (*named, *more)] or [choose(app, rules)]
    fields = {name: if_set(value) for name, value in asked.items()}
    request = LandRequest(session_ids=tuple(sessions), command_id=new_command_id(), **fields)
    found = read(app.reconnecting.create(route("landings"), request), Landings)
    try:
        found = found if detach else _follow(app, found, as_json)
    except KeyboardInterrupt:
        note(
            f"\nStopped waiting. The queue goes on, and `{app.command_line('landings')}` shows it."
        )
        raise
    if as_json:
        print_json(json.dumps(as_dict(found)).encode())
    elif detach:
        _print_table(found.landings)
    if not detach and any(each.state != "landed" or each.reason for each in found.landings):
        raise SystemExit(1)


@session_command(unnamed="none")
@click.option("--cancel", is_flag=True, help="Take the session out of its queue.")
@click.option("--cost", is_flag=True, help="Show what a landed change costs, by profile and model.")
@json_option
def landings(app: App, session: str | None, cancel: bool, cost: bool, as_json: bool) -> None:
    """Show the landing queues, and what has lately landed or been kept out."""
    if (cancel and not session) or (cost and session):
        raise click.UsageError("--cancel needs a session, and --cost takes none.")
    path = route("cost", "landed") if cost else route("landings", session_id=session)
    if cancel:
        _cancel(app, app.client.get(path, Landings).landings)
    response = app.client.request("GET", path)
    if as_json:
        print_json(response)
    elif cost:
        _print_costs(read(response, LandedCosts))
    elif found := read(response, Landings).landings:
        _print_table(found)
    else:
        note("Nothing has been queued to land.")


def _print_sync(app: App, session: str, done: Synced) -> None:
    if not done.commits:
        say(f"The session is up to date with {done.branch}.")
        return
    say(f"Merged {counted(done.commits, 'commit')} of {done.branch}.")
    if done.conflicts:
        warn(f"It conflicts in {one_line(', '.join(done.conflicts), 400)}.")
    if done.turn_id is not None:
        waiting = app.command_line("wait", session)
        note(f"The agent is settling that in turn {done.turn_id}: {waiting}")


def _follow(app: App, found: Landings, is_quiet: bool) -> Landings:
    said: dict[str, str] = {}
    while True:
        for each in found.landings:
            if said.get(each.landing_id) != (words := _in_words(each)) and not is_quiet:
                said[each.landing_id] = words
                say(f"{each.session_id[:SHORT_ID]}: {words}", err=each.ended_at_ms is None)
                if each.state == "failed" and each.output:
                    say(
                        "\n".join(f"  {line}" for line in each.output.splitlines()[-_OUTPUT_LINES:])
                    )
        if all(each.ended_at_ms for each in found.landings):
            return found
        ids = [each.landing_id for each in found.landings]
        path = route("landings", landing_id=ids, after_revision=found.revision)
        found = app.reconnecting.get(path, Landings)


def _in_words(landing: LandingView) -> str:
    reason, commit = landing.reason, (landing.commit or "")[:SHORT_ID]
    return {
        "queued": f"queued for {landing.branch}",
        "checking": f"checking it on {landing.branch}",
        "fixing": f"back with the agent, round {landing.rounds} of {landing.max_rounds}: {reason}",
        "waiting": f"waiting: {reason}",
        "pushing": f"pushing {landing.branch}",
        "landed": f"landed on {landing.branch} as {commit}" + (f", but {reason}" if reason else ""),
        "failed": f"kept out, with its work intact: {reason}",
        "cancelled": "cancelled",
    }[landing.state]


def _cancel(app: App, found: Sequence[LandingView]) -> None:
    if not (unfinished := [each for each in found if each.ended_at_ms is None]):
        raise Failure("this session is not in a landing queue")
    app.client.request(
        "DELETE", route("landings", unfinished[0].landing_id), None, LONG_SILENCE_SECONDS
    )


def _print_table(found: Sequence[LandingView]) -> None:
    rows = (
        (each.session_id[:SHORT_ID], each.repository.rpartition("/")[2], _in_words(each))
        for each in found
    )
    print_table(rows, ("SESSION", "REPOSITORY", "STATE"))


def _print_costs(costs: LandedCosts) -> None:
    rows = (
        (
            *(each.profile_id, each.model, each.landed, each.kept_out, f"${each.cost_usd:.2f}"),
            "-" if each.cost_per_landed_usd is None else f"${each.cost_per_landed_usd:.2f}",
        )
        for each in costs.rows
    )
    print_table(rows, ("PROFILE", "MODEL", "LANDED", "KEPT OUT", "COST", "PER LANDED"))
