"""`mj search`, which searches every conversation."""

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import Failure, note, one_line, print_json, say, warn
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Block, Hits, WikiBrief, WikiRows


@click.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=int, metavar="N", help="Show at most this many. The default is 20.")
@click.option("--show", metavar="ID", help="Show the passages of one conversation, or its summary.")
@json_option
@pass_app
def search(
    app: App, words: tuple[str, ...], limit: int | None, show: str | None, as_json: bool
) -> None:
    """Find conversations, those of destroyed and watched sessions too.

    It lists those that have all of WORDS, the most recently active first.
    """
    text = " ".join(words)
    if show is None:
        path = route("wiki", "search", q=text, limit=limit)
    elif limit is not None:
        raise click.UsageError("--limit does not go with --show.")
    else:
        path = route("wiki", "sessions", show, "hits" if text else "brief", q=text or None)
    response = app.client.request("GET", path)
    if as_json:
        print_json(response)
    elif show is None:
        _print_rows(app, read(response, WikiRows))
    elif text:
        _print_passages(read(response, Hits).blocks)
    else:
        say(read(response, WikiBrief).markdown)


def _print_rows(app: App, found: WikiRows) -> None:
    rows, status = found.rows, found.status
    if status.state == "version_mismatch":
        raise Failure(str(status.problem))
    for row in rows:
        whose = "destroyed" if row.archived else row.profile or row.tool
        facts = (row.id[:SHORT_ID], row.started[:10], whose, row.project, row.title)
        say("  ".join(one_line(each) for each in facts if each), bold=True)
        say(f"    {one_line(row.snippet or row.preview, 170)}")
    if problem := status.problem:
        warn(f"Some conversations may be missing: {problem}")
    elif status.topping_up:
        warn("Some conversations are still being indexed.")
    if rows:
        note(f"To carry one on: {app.command_line('resume --wiki ID')}")
    else:
        note("Nothing was found.")


def _print_passages(blocks: tuple[Block, ...]) -> None:
    for block in blocks:
        if block.omitted_before:
            say(f"[{block.omitted_before} left out]\n", dim=True)
        say(block.role, bold=True)
        say("".join(f"  {line}\n" for line in block.text.splitlines()))
    if not blocks:
        note("No message has any of those words.")
