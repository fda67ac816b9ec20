"""The budget options, and budgets and holds in words."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import warn
from mjolnir.cli.options.shared import stacked
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import Budget, BudgetRequest, FleetMember, Hold, SessionView

_NUMBER = r"((?:\d{1,3}(?:,\d{3}){1,5}|\d{1,16})(?:\.\d{1,9})?|\.\d{1,9})"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_QUIET_SECONDS = 2


def read_dollars(text: str) -> float:
    if not (typed := re.fullmatch(rf"\$?{_NUMBER}", text.strip())):
        raise click.BadParameter(f"{text!r} is not an amount such as 5 or 0.50")
    return float(typed[1].replace(",", ""))


def read_tokens(text: str) -> int:
    if not (typed := re.fullmatch(rf"{_NUMBER} ?([kmb]?)", text.strip().lower())):
        raise click.BadParameter(f"{text!r} is not a count such as 50000, 500k or 2M")
    return round(float(typed[1].replace(",", "")) * _MULTIPLES[typed[2]])


budget_options = stacked(
    click.option(
        "--budget-usd", type=read_dollars, metavar="DOLLARS", help="Stop once this much is spent."
    ),
    click.option(
        "--budget-tokens", type=read_tokens, metavar="N", help="The same, in tokens, such as 500k."
    ),
)


def budget_of(usd: float | None, tokens: int | None) -> BudgetRequest | None:
    return BudgetRequest(usd=usd, tokens=tokens) or None


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def budget_in_words(budget: Budget | None) -> str:
    usd, tokens = (budget.usd, budget.tokens) if budget else (None, None)
    limits = (usd is not None and dollars(usd), tokens is not None and f"{tokens:,} tokens")
    return " or ".join(each for each in limits if each)


def local_time(at_ms: int) -> str:
    at = time.localtime(at_ms / 1000)
    return time.strftime("%H:%M" if at[:3] == time.localtime()[:3] else "%a %d %b %H:%M", at)


def hold_in_words(hold: Hold) -> str:
    """To follow the word "held"."""
    awaited = "you sign in" if hold.reason == "login" else "its budget is changed"
    until = local_time(hold.until_ms) if hold.until_ms else awaited
    return f"until {until}: {hold.message}"


def stalling_hold(session: SessionView | FleetMember) -> Hold | None:
    """Of a session or a row of the fleet: the hold, if a prompt is waiting behind it."""
    return session.hold if session.queued_prompts else None


@contextmanager
def explaining_holds(app: App, session: str) -> Iterator[None]:
    """For a wait, which would otherwise be silent for as long as the hold lasts."""
    client = app.passive_client

    def explain() -> None:
        # The wait itself reports whatever is wrong.
        with suppress(ClientError):
            found = client.get(route("sessions", session), SessionView)
            if hold := stalling_hold(found):
                warn(f"Prompts are held {hold_in_words(hold)}")
            elif found.state == "Disconnected" and found.progress:
                warn(found.progress)

    timer = threading.Timer(_QUIET_SECONDS, explain)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
