"""`mj ps`, which lists the sessions that need a person."""

import json
import os
from typing import NamedTuple

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import note, one_line, print_json, print_table
from mjolnir.cli.display.run_summary import print_commands
from mjolnir.cli.display.status import state_in_words, status_of, urgency
from mjolnir.cli.options.budgets import dollars, hold_in_words, local_time
from mjolnir.cli.options.shared import json_option
from mjolnir.client.json_object import as_dict
from mjolnir.client.shapes import FleetMember, SessionView

_DETAIL_WIDTH = 160
_HEADING = ("SESSION", "STATE", "AGENT", "PROJECT", "CONTEXT", "COST", "DETAIL")
_NEXT_STEPS = {
    "waiting": ("attach", "answer it"),
    "failed": ("sessions", "see what went wrong"),
    "finished": ("diff", "read its work, which takes it off this list"),
}


class _Entry(NamedTuple):
    status: str
    cells: tuple[str, ...]
    # A watched session has only the first, and a suspended one only the second.
    member: FleetMember | None
    session: SessionView | None


@click.command()
@click.option("--all", "-a", "everything", is_flag=True, help="Also list those that are ready.")
@json_option
@pass_app
def ps(app: App, everything: bool, as_json: bool) -> None:
    """List what needs you, and then what is working, whoever started it.

    A session is `finished` until its diff has been read or its work taken. Those that you start
    by hand are listed once `mj permissions` lets their agent be read.
    """
    found = _entries(app)
    shown = [each for each in found if everything or _is_of_note(each)]
    if as_json:
        live = [as_dict(each.member) | {"status": each.status} for each in shown if each.member]
        print_json(json.dumps({"sessions": live}).encode())
    elif shown:
        print_table((each.cells for each in shown), _HEADING)
        _print_next_steps(app, shown)
    elif found:
        note(f"Nothing is working or waiting. `{app.command_line('ps --all')}` lists the rest.")
    else:
        permissions = app.command_line("permissions")
        note(f"There are no live sessions. `{permissions}` shows which agents are watched.")


def _entries(app: App) -> list[_Entry]:
    members, sessions = app.fleet(), {each.id: each for each in app.sessions()}
    found = [_of_live(each, sessions.pop(each.id, None)) for each in members]
    found += (_of_suspended(each) for each in sessions.values() if each.status == "finished")
    return sorted(found, key=lambda each: urgency(each.status))


def _is_of_note(entry: _Entry) -> bool:
    """A sub-agent's work already shows as its parent's."""
    is_helper = entry.member is not None and entry.member.parent_id is not None
    is_quiet = entry.status in ("ready", "landed") and not (entry.member and entry.member.conflicts)
    return not is_quiet and not (is_helper and entry.status == "working")


def _of_live(member: FleetMember, session: SessionView | None) -> _Entry:
    agent, context, cost = member.agent, member.context, member.cost_usd
    status = session.status if session else status_of(member)
    cells = (
        member.id[:SHORT_ID] if member.managed else _abbreviated(member.id),
        state_in_words(session) if session else status,
        "/".join(filter(None, ("mjolnir", agent))) if member.managed else agent,
        one_line(member.project, 24),
        f"{context.percent:.0f}%" if context else "-",
        "unpriced" if cost is None else dollars(cost),
        one_line(_detail(member, status), _DETAIL_WIDTH),
    )
    return _Entry(status, cells, member, session)


def _of_suspended(session: SessionView) -> _Entry:
    project = os.path.basename(session.project_directory or session.bundle_id)
    cells = (session.id[:SHORT_ID], state_in_words(session), "mjolnir", one_line(project, 24))
    title = one_line(session.title, _DETAIL_WIDTH)
    return _Entry(session.status, (*cells, "-", "-", title), None, session)


def _detail(member: FleetMember, status: str) -> str:
    if status == "held" and member.hold:
        return hold_in_words(member.hold)
    if recovery := member.quota_recovery:
        return f"out of quota; it continues at {local_time(recovery.resume_at_ms)}"
    return member.question or member.error or member.title


def _print_next_steps(app: App, entries: list[_Entry]) -> None:
    """For the first managed session in each state that needs a person."""
    commands = {}
    for status, (command, purpose) in _NEXT_STEPS.items():
        found = [each.session.id for each in entries if each.session and each.status == status]
        if found:
            commands[app.command_line(command, found[0])] = purpose
    print_commands(commands, err=True)


def _abbreviated(session_id: str) -> str:
    """By its end, since many agents begin their ids with the time."""
    return session_id if len(session_id) <= 2 * SHORT_ID else f"…{session_id[-SHORT_ID:]}"
