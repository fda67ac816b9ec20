"""`mj log`, `rewind` and `bisect`, which look at a session's turns and go back to one."""

import json
from typing import Any

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import counted, note, one_line, print_json, print_table, say, warn
from mjolnir.cli.display.progress import progress_of
from mjolnir.cli.options.budgets import dollars
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS, UNBOUNDED_SILENCE_SECONDS, route
from mjolnir.client.json_object import as_dict, given, read
from mjolnir.client.shapes import Bisected, CheckRequest, LoggedTurn, Rewound, TurnLog

_RECALL = {
    "native": "The agent has its own conversation back, as it was then.",
    "home": "The agent has its home back, with the conversation as it was then.",
    "summary": "The agent starts a new conversation, with a summary of the earlier turns.",
    "none": "The agent starts a new conversation.",
}
_BISECTED = {
    "broken_by_turn": "Turn {} broke the check.",
    "broken_before_turn": "The check was broken just before turn {}, by a change between turns.",
    "passes": "The check passes after the last turn.",
    "never_passed": "The check does not pass at any turn.",
}


@session_command()
@json_option
def log(app: App, session: str, as_json: bool) -> None:
    """List a session's turns, with the outcome, files and cost of each."""
    turns = all_turns(app, session)
    if as_json:
        print_json(json.dumps({"turns": [as_dict(each) for each in turns]}).encode())
    elif turns:
        print_table(map(_row, turns), ("TURN", "OUTCOME", "COST", "FILES", "PROMPT"))
    else:
        note("No turn has ended yet.")


@session_command(unnamed="only")
@click.option("--before", metavar="TURN", type=click.IntRange(0), help="As `mj log` numbers it.")
@click.option("--undo", is_flag=True, help="Go to where the last rewind began.")
@json_option
def rewind(app: App, session: str, before: int | None, undo: bool, as_json: bool) -> None:
    """Put the files and the conversation back to just before a turn.

    Nothing is lost: the transcript keeps the abandoned turns, and --undo brings them back.
    Ignored files stay as they are.
    """
    if undo == (before is not None):
        listing = app.command_line("log", session)
        raise click.UsageError(f"Give --before TURN or --undo. `{listing}` lists the turns.")
    response = _post(app, session, "rewind", given(before_turn_id=before, undo=undo or None))
    if as_json:
        print_json(response)
        return
    done = read(response, Rewound)
    say("Undid the last rewind." if undo else f"Rewound to before turn {before}.")
    say(_RECALL[done.conversation])
    for notice in done.notices:
        warn(notice)
    note(f"To undo this: {app.command_line('rewind', session)} --undo")


@session_command()
@click.option("--check", metavar="COMMAND", help="It passes with exit 0. Default: the project's.")
@click.option(
    "--check-timeout",
    metavar="SECONDS",
    type=click.IntRange(1),
    default=600,
    help="A run that takes longer counts as failed. The default is 600.",
)
@json_option
def bisect(app: App, session: str, check: str | None, check_timeout: int, as_json: bool) -> None:
    """Find the turn that broke a check.

    The check runs in scratch checkouts on the session's target. Finding no turn is exit status 1.
    """
    request = CheckRequest(command=check, timeout_secs=check_timeout)
    response = _post(app, session, "bisect", request, UNBOUNDED_SILENCE_SECONDS)
    found = read(response, Bisected)
    if as_json:
        print_json(response)
    else:
        say(_BISECTED[found.outcome].format(found.turn_id))
        if found.outcome != "passes" and (lines := found.output.splitlines()[-20:]):
            say("\n".join(f"  {line}" for line in lines))
        if found.outcome == "broken_by_turn":
            note(f"See it: {app.command_line('diff', session)} --turn {found.turn_id}")
            note(f"Undo it: {app.command_line('rewind', session)} --before {found.turn_id}")
    if found.turn_id is None:
        raise SystemExit(1)


def all_turns(app: App, session: str) -> list[LoggedTurn]:
    turns: list[LoggedTurn] = []
    after = 0
    while True:
        path = route("sessions", session, "turns", after_seq=after, limit=1000)
        page = app.client.get(path, TurnLog, LONG_SILENCE_SECONDS)
        if not page.turns:
            return turns
        turns, after = [*turns, *page.turns], page.next_after_seq


def _post(
    app: App, session: str, name: str, request: Any, seconds: float = LONG_SILENCE_SECONDS
) -> bytes:
    with progress_of(app, session):
        return app.client.request("POST", route("sessions", session, name), request, seconds)


def _row(turn: LoggedTurn) -> tuple[object, ...]:
    outcome = f"{turn.outcome} (abandoned)" if turn.abandoned else turn.outcome
    cost = "-" if turn.cost_usd is None else dollars(turn.cost_usd)
    return turn.turn_id, outcome, cost, _files(turn), one_line(turn.prompt, 60)


def _files(turn: LoggedTurn) -> str:
    if not turn.file_count:
        return "not recorded" if turn.file_count is None else "-"
    names = one_line(", ".join(turn.files), 200)
    return names if len(names) <= 40 else counted(turn.file_count, "file")
