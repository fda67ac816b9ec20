"""What a session's turns consumed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.output import counted, note, one_line, print_json, print_table, say
from mjolnir.cli.parameters import json_option, session_option
from mjolnir.client.api import route
from mjolnir.protocol import Json

_COUNTERS = {
    "input_tokens": "INPUT",
    "cached_read_tokens": "CACHE READ",
    "cached_write_tokens": "CACHE WRITE",
    "output_tokens": "OUTPUT",
    "thought_tokens": "THOUGHT",
    "total_tokens": "TOTAL",
}


@click.command()
@session_option(required=False)
@click.option("--parent", metavar="ID", help="Sum up this session and all its sub-agents.")
@click.option("--after-seq", type=int, metavar="SEQ", help="Only turns that ended after this.")
@click.option("--limit", type=int, metavar="N", help="Print one page of this many turns.")
@json_option
@pass_app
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
        _print_tree(app, app.client.get(app.session_route(parent)), after_seq, limit, as_json)
        return
    if session is None or parent is not None:
        raise click.UsageError("Give either --session or --parent.")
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
    rows = [_row(turn.get("accepted_ordinal", "-"), turn.get("usage")) for turn in turns]
    heading = ("TURN", "SCOPE", *_COUNTERS.values(), "USD")
    print_table([*rows, _row("total", {"scope": "", **_tokens(page)})], heading)
    say("\n" + "\n".join(_remarks(page)))


def _print_tree(
    app: App, parent: Json, after_seq: int | None, limit: int | None, as_json: bool
) -> None:
    listed = app.client.get(route("sessions", all=True))["sessions"]
    members = [parent, *(each for each in listed if each.get("parent_session_id") == parent["id"])]
    pages = [
        app.client.get(route("sessions", each["id"], "usage", after_seq=after_seq, limit=limit))
        for each in members
    ]
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    coverage: Counter[str] = Counter()
    for page in pages:
        coverage.update(page["coverage"])
        for name, total in page["totals"].items():
            totals[name].update(total)
    tree = {
        "parent_session_id": parent["id"],
        "sessions": pages,
        "totals": totals,
        "coverage": coverage,
    }
    if as_json:
        print_json(json.dumps(tree).encode())
        return
    rows = [
        (member["id"][:SHORT_ID], one_line(member["title"], 30), *_counts(_tokens(page)))
        for member, page in zip(members, pages, strict=True)
    ]
    heading = ("SESSION", "TITLE", *_COUNTERS.values())
    print_table([*rows, ("total", "", *_counts(_tokens(tree)))], heading)
    say("\n" + "\n".join(_remarks(tree)))


def _tokens(page: Json) -> Json:
    return {name: each["tokens"] for name, each in page["totals"].items()}


def _counts(report: Json) -> list[str]:
    """What was not reported shows as a dash, never as zero."""
    return ["-" if report.get(name) is None else f"{report[name]:,}" for name in _COUNTERS]


def _row(turn: object, report: Json | None) -> tuple[object, ...]:
    report = report or {"scope": "no report"}
    cost = report.get("provider_details", {}).get("cost")
    usd = f"{'at least ' if cost['is_partial'] else ''}{cost['usd']}" if cost else "-"
    return turn, report["scope"], *_counts(report), usd


def _remarks(page: Json) -> Iterator[str]:
    whole, recorded = page["coverage"]["full_turn_reports"], page["coverage"]["recorded_turns"]
    yield f"The total covers {whole} of {counted(recorded, 'turn')}: those reported whole."
    if cost := page.get("provider_session_cost"):
        yield f"The provider's running figure is {cost['amount']:g} {cost['currency']}."
