"""`mj cost`, which shows what managed and watched sessions have spent."""

import csv
import io
import os
from datetime import datetime

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import counted, note, print_json, print_table, visible, warn
from mjolnir.cli.display.progress import Progress
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import CostReport, CostRow
from mjolnir.zones import local_zone_name

# Each counter's heading, by its name in CSV.
_COUNTERS = {
    "input_tokens": "INPUT",
    "output_tokens": "OUTPUT",
    "cache_read_tokens": "CACHE READ",
    "cache_write_tokens": "CACHE WRITE",
}
_BAR_CELLS = 16
_EIGHTHS = " ▏▎▍▌▋▊▉"
_FORMULA_SIGNS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_PROGRESS_MS = 500
_DAY = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


@session_command(unnamed="none", keeps_unknown=True)
@click.option(
    "--by",
    type=click.Choice(["day", "week", "month", "project", "model", "session"]),
    default="day",
    show_default=True,
    help="What each row is. A week starts on Monday.",
)
@click.option("--since", type=_DAY, metavar="DAY", help="From this day, as YYYY-MM-DD.")
@click.option("--until", type=_DAY, metavar="DAY", help="Up to the end of this day.")
@click.option("--timezone", metavar="ZONE", help="Whose days to use, if not your own.")
@click.option("--project", metavar="NAME", help="Only this project.")
@click.option("--model", metavar="NAME", help="Only this model.")
@click.option("--no-wait", is_flag=True, help="Answer while transcripts are still being read.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows as CSV.")
@json_option
def cost(
    app: App,
    /,
    since: datetime | None,
    until: datetime | None,
    timezone: str | None,
    no_wait: bool,
    as_csv: bool,
    as_json: bool,
    **choices: str | None,
) -> None:
    """Show what your agents have spent, whether Mjolnir ran them or you did."""
    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    path = route(
        "cost",
        since=since and since.date(),
        until=until and until.date(),
        timezone=timezone or local_zone_name(os.environ),
        workspace_id=app.workspace_id(),
        wait_ms=None if no_wait else _PROGRESS_MS,
        **choices,
    )
    progress = Progress()
    while True:
        report = read(response := app.client.request("GET", path), CostReport)
        if no_wait or not report.backfill.is_running:
            break
        progress.show(f"Reading transcripts: {report.backfill.read:,} of {report.backfill.total:,}")
    progress.erase()
    if as_json:
        print_json(response)
    elif as_csv:
        click.echo(as_comma_separated(report), nl=False)
    elif report.rows:
        _print_rows(report)
    else:
        note("No spend is recorded. `mj permissions` lets your own sessions count.")
    _print_warnings(report)


def as_comma_separated(report: CostReport) -> str:
    counters = (*_COUNTERS, "total_tokens", "unpriced_tokens")
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow((report.by, "cost_usd", *counters, "models"))
    for row in report.rows:
        exact = None if row.cost_usd is None else _Dollars(row.cost_nanodollars)
        counts = (*_counts(row), row.total_tokens, row.unpriced_tokens)
        writer.writerow((_inert(row.key), exact, *counts, _inert(" ".join(row.models))))
    return text.getvalue()


def _counts(row: CostRow) -> tuple[int, ...]:
    return row.input_tokens, row.output_tokens, row.cache_read_tokens, row.cache_write_tokens


class _Dollars(int):
    """Billionths of a dollar, as a number that is written with every digit and no exponent."""

    def __str__(self) -> str:
        return "{}.{:09}".format(*divmod(self, 10**9))


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts with a sign, and some split cells at `;` or a tab."""
    line = visible(text).replace("\n", "\\n").replace("\t", "\\t")
    return ";".join(
        f"'{part}" if part.lstrip().lstrip('"').startswith(_FORMULA_SIGNS) else part
        for part in line.split(";")
    )


def _print_rows(report: CostReport) -> None:
    dearest = max(row.cost_nanodollars for row in report.rows)
    bars = [_bar(row.cost_nanodollars / (dearest or 1)) for row in report.rows]
    rows = [*report.rows, report.total]
    counts = ([f"{count:,}" for count in _counts(row)] for row in rows)
    columns = [list(column) for column in zip(_COUNTERS.values(), *counts, strict=True)]
    columns.append(["COST", *map(_money, rows)])
    aligned = [
        [cell.rjust(width) for cell in column]
        for column in columns
        for width in [max(map(len, column))]
    ]
    keys = [report.by.upper(), *(row.key for row in rows)]
    heading, *lines = zip(keys, *aligned, ["", *bars, ""], strict=True)
    print_table(lines, heading)


def _money(row: CostRow) -> str:
    if row.cost_usd is None:
        return "unpriced"
    cents = (row.cost_nanodollars + 5 * 10**6) // 10**7
    if row.cost_nanodollars and not cents and not row.unpriced_tokens:
        return "<$0.01"
    return f"{'>' if row.unpriced_tokens else ''}${cents // 100:,}.{cents % 100:02}"


def _bar(fraction: float) -> str:
    whole, eighths = divmod(round(fraction * _BAR_CELLS * 8), 8)
    return "█" * whole + _EIGHTHS[eighths]


def _print_warnings(report: CostReport) -> None:
    total, backfill = report.total, report.backfill
    if models := total.unpriced_models:
        warn(
            f"No price is known for {', '.join(models)}, so the costs leave out "
            f"{counted(total.unpriced_tokens, 'token')}. [prices] in config.toml can add one."
        )
    if backfill.is_running:
        warn(f"Only {backfill.read:,} of {backfill.total:,} transcripts have been read so far.")
    if problem := backfill.problem:
        warn(f"Some transcripts could not be read, so spend may be missing: {problem}")
