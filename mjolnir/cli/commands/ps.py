"""`mj ps`, which lists the sessions that need a person."""

import json

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import note, one_line, print_json, print_table
from mjolnir.cli.options.budgets import dollars, hold_in_words, local_time, stalling_hold
from mjolnir.cli.options.shared import json_option
from mjolnir.client.shapes import FleetMember

_DETAIL_WIDTH = 160


@click.command()
@click.option("--all", "-a", "everything", is_flag=True, help="Also list those that are ready.")
@json_option
@pass_app
def ps(app: App, everything: bool, as_json: bool) -> None:
    """List what is waiting, failed, held or working, whoever started it.

    Sessions that you start by hand are listed once `mj permissions` lets their agent be read.
    """
    found = app.fleet()
    shown = [each for each in found if everything or _is_of_note(each)]
    if as_json:
        print_json(json.dumps({"sessions": shown}).encode())
    elif shown:
        print_table(
            map(_row, shown), ("SESSION", "STATE", "AGENT", "PROJECT", "CONTEXT", "COST", "DETAIL")
        )
    elif found:
        note(f"Nothing is working or waiting. `{app.command_line('ps --all')}` lists the rest.")
    else:
        permissions = app.command_line("permissions")
        note(f"There are no live sessions. `{permissions}` shows which agents are watched.")


def _is_of_note(session: FleetMember) -> bool:
    """A sub-agent's work already shows as its parent's."""
    quiet = ("ready", "working") if session.parent_id else ("ready",)
    return session.state not in quiet or stalling_hold(session) is not None


def _row(session: FleetMember) -> tuple[str, ...]:
    agent, context, cost = session.agent, session.context, session.cost_usd
    state, detail = _state_and_detail(session)
    return (
        session.id[:SHORT_ID] if session.managed else _abbreviated(session.id),
        state,
        "/".join(filter(None, ("mjolnir", agent))) if session.managed else agent,
        one_line(session.project, 24),
        f"{context.percent:.0f}%" if context else "-",
        "unpriced" if cost is None else dollars(cost),
        one_line(detail, _DETAIL_WIDTH),
    )


def _state_and_detail(session: FleetMember) -> tuple[str, str]:
    is_occupied = session.state == "working" or session.elicitation_id is not None
    if not is_occupied and (hold := stalling_hold(session)):
        return "held", hold_in_words(hold)
    if recovery := session.quota_recovery:
        return "paused", f"out of quota; it continues at {local_time(recovery.resume_at_ms)}"
    state = "failed" if session.state == "error" else session.state
    return state, session.question or session.error or session.title


def _abbreviated(session_id: str) -> str:
    """By its end, since many agents begin their ids with the time."""
    return session_id if len(session_id) <= 2 * SHORT_ID else f"…{session_id[-SHORT_ID:]}"
