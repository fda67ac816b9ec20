"""Which sessions need a person."""

import json

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.limits import dollars, hold_in_words, local_time, stalling_hold
from mjolnir.cli.output import note, one_line, print_json, print_table
from mjolnir.cli.parameters import json_option
from mjolnir.protocol import Json

_SHORT_ID = 8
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


def _is_of_note(session: Json) -> bool:
    """A sub-agent's work already shows as its parent's."""
    quiet = ("ready", "working") if session.get("parent_id") else ("ready",)
    return session["state"] not in quiet or stalling_hold(session) is not None


def _row(session: Json) -> tuple[str, ...]:
    agent, context, cost = session["agent"], session.get("context"), session.get("cost_usd")
    state, detail = _standing(session)
    return (
        session["id"][:_SHORT_ID] if session["managed"] else _abbreviated(session["id"]),
        state,
        "/".join(filter(None, ("mjolnir", agent))) if session["managed"] else agent,
        one_line(session["project"], 24),
        f"{context['percent']:.0f}%" if context else "-",
        "unpriced" if cost is None else dollars(cost),
        one_line(detail, _DETAIL_WIDTH),
    )


def _standing(session: Json) -> tuple[str, str]:
    is_occupied = session["state"] == "working" or "elicitation_id" in session
    if not is_occupied and (hold := stalling_hold(session)):
        return "held", hold_in_words(hold)
    if recovery := session.get("quota_recovery"):
        return "paused", f"out of quota; it continues at {local_time(recovery['resume_at_ms'])}"
    state = "failed" if session["state"] == "error" else session["state"]
    return state, session.get("question") or session.get("error") or session["title"]


def _abbreviated(session_id: str) -> str:
    """By its end, since many agents begin their ids with the time."""
    return session_id if len(session_id) <= 2 * _SHORT_ID else f"…{session_id[-_SHORT_ID:]}"
