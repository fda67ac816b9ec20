"""`mj budget`, which sets what a session or a workspace may spend."""

import click

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import note, one_line, print_json, print_table
from mjolnir.cli.options.budgets import (
    budget_in_words,
    budget_of,
    dollars,
    read_dollars,
    read_tokens,
)
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import BudgetList, BudgetRequest, BudgetView


@session_command(unnamed="none")
@click.option("--daily", is_flag=True, help="The workspace's budget for each day.")
@click.option("--usd", type=read_dollars, metavar="DOLLARS", help="Set the limit in dollars.")
@click.option(
    "--tokens", type=read_tokens, metavar="N", help="Set the limit in tokens, such as 500k."
)
@click.option("--remove", is_flag=True, help="Remove both limits.")
@json_option
def budget(
    app: App,
    session: str | None,
    daily: bool,
    usd: float | None,
    tokens: int | None,
    remove: bool,
    as_json: bool,
) -> None:
    """List budgets, or show, set or remove one.

    Once a budget is spent, the running turn is stopped and later prompts wait until it is raised.
    A session's sub-agents share its budget.
    """
    limits = budget_of(usd, tokens)
    if remove and limits:
        raise click.UsageError("Give --remove or a limit, not both.")
    if session is None and not (daily or remove or limits):
        response = app.client.request("GET", "/budgets")
        budgets = read(response, BudgetList).budgets
    elif daily == (session is not None):
        raise click.UsageError("Give either a session or --daily.")
    else:
        response = _change(app, _route(app, session), limits, remove)
        budgets = (read(response, BudgetView),)
    if as_json:
        print_json(response)
    elif budgets:
        print_table(map(_row, budgets), ("OF", "NAME", "SPENT", "TOKENS", "BUDGET"))
    else:
        note(f"There are no budgets. To set one: {app.command_line('budget')} --daily --usd 20")


def _route(app: App, session: str | None) -> str:
    if session is not None:
        return app.session_route(session, "budget")
    return route("workspaces", app.workspace_id() or app.home_workspace_id(), "budget")


def _change(app: App, path: str, limits: BudgetRequest | None, remove: bool) -> bytes:
    if not limits:
        return app.client.request("DELETE" if remove else "GET", path)
    # Setting one limit must not lift the other.
    if old := app.client.get(path, BudgetView).budget:
        limits = merged(BudgetRequest(usd=old.usd, tokens=old.tokens), limits)
    return app.client.request("PUT", path, limits)


def _row(view: BudgetView) -> tuple[str, ...]:
    limits = budget_in_words(view.budget) or "none"
    return (
        view.session_id[:SHORT_ID] if view.session_id else "today",
        one_line(view.name, 40),
        ">" * bool(view.unpriced_tokens) + dollars(view.spent_usd),
        f"{view.spent_tokens:,}",
        f"{limits} (spent)" if view.is_spent else limits,
    )
