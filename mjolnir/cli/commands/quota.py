"""`mj quota`, which shows how much of each subscription is used."""

import time

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import duration, note, print_json, print_table, say
from mjolnir.cli.options.budgets import hold_in_words, local_time
from mjolnir.cli.options.shared import json_option
from mjolnir.client.json_object import read
from mjolnir.client.shapes import AccountView, QuotaReport, ReserveView

_BAR_CELLS = 10


@click.command()
@json_option
@pass_app
def quota(app: App, as_json: bool) -> None:
    """Show how much of each account's quota is used, and what that holds back."""
    response = app.client.request("GET", "/quota")
    if as_json:
        print_json(response)
        return
    accounts = read(response, QuotaReport).accounts
    if not accounts:
        note(
            "No account has reported its quota. Claude's statusline and Codex's transcripts do, "
            f"once `{app.command_line('permissions')}` allows it."
        )
        return
    rows = [row for account in accounts for row in _rows(account)]
    print_table(rows, ("ACCOUNT", "PROFILES", "WINDOW", "USED", "RESETS", "READ"))
    for profile in (each for account in accounts for each in account.profiles):
        _print_policy(profile)


def _rows(account: AccountView) -> list[tuple[str, ...]]:
    names = (account.account, ", ".join(each.id for each in account.profiles) or "-")
    return [
        (
            *names,
            _length(window.window_minutes),
            _gauge(window.used_percent),
            local_time(window.resets_at_ms) if window.resets_at_ms else "-",
            duration(time.time() * 1000 - (account.sampled_at_ms or 0))
            + (" ago, stale" if window.stale else " ago"),
        )
        for window in account.windows
    ] or [(*names, "-", "-", "-", "never")]


def _print_policy(profile: ReserveView) -> None:
    reserve, fallback = profile.reserve_percent, profile.fallback_profile
    rules = [f"keeps {reserve}% in reserve"] if reserve else []
    rules += [f"falls back to {fallback}"] if fallback else []
    if rules:
        say(f"\n{profile.id} {' and '.join(rules)}.")
    if hold := profile.hold:
        say(f"Its prompts are held {hold_in_words(hold)}", fg="yellow")


def _length(minutes: int) -> str:
    units = ((1440, "d"), (60, "h"), (1, "m"))
    whole = (f"{minutes // size}{name}" for size, name in units if minutes % size == 0)
    return next(whole) if minutes else "other"


def _gauge(percent: float) -> str:
    filled = int(min(max(percent, 0), 100) / 100 * _BAR_CELLS)
    return f"{'█' * filled:░<{_BAR_CELLS}} {percent:.0f}%"
