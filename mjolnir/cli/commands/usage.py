"""What a session's turns consumed."""

import json
from collections.abc import Iterator

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import counted, note, print_json, print_table, say
from mjolnir.cli.parameters import json_option, session_option
from mjolnir.client.api import Json, route

_COUNTERS = {
    "input_tokens": "INPUT",
    "cached_read_tokens": "CACHE READ",
    "cached_write_tokens": "CACHE WRITE",
    "output_tokens": "OUTPUT",
    "thought_tokens": "THOUGHT",
    "total_tokens": "TOTAL",
}


@click.command()
@session_option()
@click.option("--after-seq", type=int, metavar="SEQ", help="Only turns that ended after this.")
@click.option("--limit", type=int, metavar="N", help="Print one page of this many turns.")
@json_option
@pass_app
def usage(app: App, session: str, after_seq: int | None, limit: int | None, as_json: bool) -> None:
    """Show the tokens that a session's turns used.

    With --json or --limit this prints one page. The totals are always the whole session's.
    """
    session, turns = app.session_id(session), []
    while True:
        path = route("sessions", session, "usage", after_seq=after_seq, limit=limit)
        response = app.client.request("GET", path)
        if as_json:
            print_json(response)
            return
        page = json.loads(response)
        turns += page["turns"]
        after_seq = page["next_after_seq"]
        if limit is not None or not page["turns"] or after_seq >= page["latest_seq"]:
            break
    if not page["coverage"]["recorded_turns"]:
        note("No turn has ended yet.")
        return
    totals = {name: each["tokens"] for name, each in page["totals"].items()}
    rows = [_row(turn.get("accepted_ordinal", "-"), turn.get("usage")) for turn in turns]
    heading = ("TURN", "SCOPE", *_COUNTERS.values(), "USD")
    print_table([*rows, _row("total", {"scope": "", **totals})], heading)
    say("\n" + "\n".join(_remarks(page)))


def _row(turn: object, report: Json | None) -> tuple[object, ...]:
    """What was not reported shows as a dash, never as zero."""
    report = report or {"scope": "no report"}
    counts = ("-" if report.get(name) is None else f"{report[name]:,}" for name in _COUNTERS)
    cost = report.get("provider_details", {}).get("cost")
    usd = f"{'at least ' if cost['is_partial'] else ''}{cost['usd']}" if cost else "-"
    return turn, report["scope"], *counts, usd


def _remarks(page: Json) -> Iterator[str]:
    whole, recorded = page["coverage"]["full_turn_reports"], page["coverage"]["recorded_turns"]
    yield f"The total covers {whole} of {counted(recorded, 'turn')}: those reported whole."
    if cost := page.get("provider_session_cost"):
        yield f"The provider's running figure is {cost['amount']:g} {cost['currency']}."
