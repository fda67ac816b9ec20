"""`mj usage`, which shows the tokens that a session's turns used."""

import json
from collections import Counter, defaultdict

import click

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import counted, note, one_line, print_json, print_table, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.shapes import SessionList, SessionView, TurnView, UsagePage
from mjolnir.protocol import Json

_COUNTERS = {
    "input_tokens": "INPUT",
    "cached_read_tokens": "CACHE READ",
    "cached_write_tokens": "CACHE WRITE",
    "output_tokens": "OUTPUT",
    "thought_tokens": "THOUGHT",
    "total_tokens": "TOTAL",
}


@session_command(unless="parent")
@click.option("--parent", metavar="ID", help="Sum up this session and all its sub-agents.")
@click.option("--after-seq", type=int, metavar="SEQ", help="Only turns that ended after this.")
@click.option("--limit", type=int, metavar="N", help="Print one page of this many turns.")
@json_option
def usage(
    app: App,
    session: str | None,
    parent: str | None,
    after_seq: int | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """Show the tokens that a session's turns used.

    With --json or --limit this prints one page. The totals are always the whole session's.
    """
    if parent is not None and session is None:
        _print_tree(app, app.session(parent), after_seq, limit, as_json)
        return
    if session is None or parent is not None:
        raise click.UsageError("Give a session or --parent, not both.")
    turns: list[TurnView] = []
    while True:
        path = route("sessions", session, "usage", after_seq=after_seq, limit=limit)
        response = app.client.request("GET", path)
        if as_json:
            print_json(response)
            return
        page = read(response, UsagePage)
        turns += page.turns
        after_seq = page.next_after_seq
        if limit is not None or not page.turns or after_seq >= page.latest_seq:
            break
    if not page.coverage.recorded_turns:
        note("No turn has ended yet.")
        return
    heading = ("TURN", "SCOPE", *_COUNTERS.values(), "USD")
    print_table([*map(_row, turns), ("total", "", *_totals(page), "-")], heading)
    _print_remarks(page)


def _print_tree(
    app: App, parent: SessionView, after_seq: int | None, limit: int | None, as_json: bool
) -> None:
    listed = app.client.get(route("sessions", all=True), SessionList).sessions
    members = [parent, *(each for each in listed if each.parent_session_id == parent.id)]
    pages = [
        app.client.get(
            route("sessions", each.id, "usage", after_seq=after_seq, limit=limit), UsagePage
        )
        for each in members
    ]
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    coverage: Counter[str] = Counter()
    for page in pages:
        coverage.update(as_dict(page.coverage))
        for name, total in page.totals.items():
            totals[name].update(as_dict(total))
    tree = {
        "parent_session_id": parent.id,
        "sessions": pages,
        "totals": totals,
        "coverage": coverage,
    }
    encoded = json.dumps(tree).encode()
    if as_json:
        print_json(encoded)
        return
    rows = [
        (member.id[:SHORT_ID], one_line(member.title, 30), *_totals(page))
        for member, page in zip(members, pages, strict=True)
    ]
    whole = read(encoded, UsagePage)
    print_table([*rows, ("total", "", *_totals(whole))], ("SESSION", "TITLE", *_COUNTERS.values()))
    _print_remarks(whole)


def _totals(page: UsagePage) -> list[str]:
    return _counts({name: each.tokens for name, each in page.totals.items()})


def _counts(report: Json) -> list[str]:
    """What was not reported shows as a dash, never as zero."""
    return ["-" if report.get(name) is None else f"{report[name]:,}" for name in _COUNTERS]


def _row(turn: TurnView) -> tuple[object, ...]:
    if (usage := turn.usage) is None:
        return turn.accepted_ordinal, "no report", *_counts({}), "-"
    cost = usage.provider_details.cost if usage.provider_details else None
    usd = f"{'at least ' if cost.is_partial else ''}{cost.usd}" if cost else "-"
    return turn.accepted_ordinal, usage.scope, *_counts(as_dict(usage)), usd


def _print_remarks(page: UsagePage) -> None:
    whole, recorded = page.coverage.full_turn_reports, page.coverage.recorded_turns
    say(f"\nThe total covers {whole} of {counted(recorded, 'turn')}: those reported whole.")
    if cost := page.provider_session_cost:
        say(f"The provider's running figure is {cost.amount:g} {cost.currency}.")
