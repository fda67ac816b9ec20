"""`mj permissions`, which sets what the monitor may do, and `mj hook-post`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure, note, print_json, print_table, warn
from mjolnir.cli.hook import forward
from mjolnir.cli.options.shared import json_option
from mjolnir.client.json_object import read
from mjolnir.client.shapes import (
    AgentConsent,
    ConsentAnswer,
    ConsentAnswers,
    ConsentSnapshot,
    PermissionView,
)

_Row = tuple[AgentConsent, PermissionView]
"""An agent, and one of its permissions."""

# A first grant asks each agent for its version.
_PATIENCE_SECONDS = 180


@click.group(invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Also list agents that are not here.")
@json_option
@click.pass_context
def permissions(ctx: click.Context, everything: bool, as_json: bool) -> None:
    """List, grant and revoke what Mjolnir may watch."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, everything=everything, as_json=as_json)


@permissions.command("list")
@click.option("--all", "everything", is_flag=True, help="Also list agents that are not here.")
@json_option
@pass_app
def list_(app: App, everything: bool, as_json: bool) -> None:
    """Show each permission, and what it touches."""
    response = app.client.request("GET", "/permissions", timeout=_PATIENCE_SECONDS)
    if as_json:
        print_json(response)
        return
    snapshot = read(response, ConsentSnapshot)
    rows = [
        (agent, each)
        for agent, each in _rows(snapshot)
        if everything or agent.detected or each.state != "pending"
    ]
    _print(rows)
    for problem in filter(None, [snapshot.store_error, *_problems(rows)]):
        warn(problem)
    if any(each.state == "pending" for _, each in rows):
        note(f"To grant: {app.command_line('permissions grant AGENT [PERMISSION]...')}")


def _choosing(everything: str) -> Callable[[Callable[..., None]], Any]:
    def decorate(command: Callable[..., None]) -> Any:
        command = json_option(pass_app(command))
        command = click.option("--all", "everything", is_flag=True, help=everything)(command)
        return click.argument("names", nargs=-1, metavar="[AGENT [PERMISSION]...]")(command)

    return decorate


@permissions.command()
@_choosing("Every permission of every agent on this machine.")
def grant(app: App, names: Sequence[str], everything: bool, as_json: bool) -> None:
    """Grant an agent's permissions: those named, or all."""
    _answer(app, names, everything, as_json, grant=True)


@permissions.command()
@_choosing("Every permission of every agent.")
def revoke(app: App, names: Sequence[str], everything: bool, as_json: bool) -> None:
    """Revoke them, and undo their changes to its settings."""
    _answer(app, names, everything, as_json, grant=False)


def _answer(app: App, names: Sequence[str], everything: bool, as_json: bool, grant: bool) -> None:
    if everything == bool(names):
        raise click.UsageError("Give either an agent or --all.")
    rows = list(_rows(app.client.get("/permissions", ConsentSnapshot, _PATIENCE_SECONDS)))
    if everything:
        keys = [_key(row) for row in rows if row[0].detected or not grant]
    else:
        name, *chosen = names
        offered = [each.key for agent, each in rows if agent.name == name]
        # Of an agent that it does not know, the daemon says which it does.
        keys = [(name, key) for key in chosen or offered or [""]]
    answers = tuple(ConsentAnswer(agent=name, permission=key, grant=grant) for name, key in keys)
    response = app.client.request(
        "POST", "/permissions/answer", ConsentAnswers(answers=answers), _PATIENCE_SECONDS
    )
    rows = [row for row in _rows(read(response, ConsentSnapshot)) if _key(row) in keys]
    if as_json:
        print_json(response)
    else:
        _print(rows)
    if problems := _problems(rows):
        raise Failure("\n".join(problems))


def _rows(snapshot: ConsentSnapshot) -> Iterator[_Row]:
    return ((agent, each) for agent in snapshot.agents for each in agent.permissions)


def _key(row: _Row) -> tuple[str, str]:
    return row[0].name, row[1].key


def _print(rows: Sequence[_Row]) -> None:
    cells = [(*_key(row), row[1].state, row[1].touches) for row in rows]
    print_table(cells, ("AGENT", "PERMISSION", "STATE", "WHAT IT TOUCHES"))


def _problems(rows: Sequence[_Row]) -> list[str]:
    return [
        f"{agent.name} {each.key} is {each.state}, but {each.effect_error}"
        for agent, each in rows
        if each.effect_error
    ]


@click.command()
@click.argument("agent")
@click.option("--socket", metavar="PATH", help="The daemon's socket, if not this instance's.")
@pass_app
def hook_post(app: App, agent: str, socket: str | None) -> None:
    """Pass a hook's JSON from standard input to the daemon.

    It succeeds whether or not a daemon is running.
    """
    forward(agent, socket or app.locations.socket)
