"""`mj diff` and `mj export`, which take a session's work out."""

import json
import sys
from contextlib import ExitStack
from typing import Any

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import counted, print_json, print_reply, say, size, warn
from mjolnir.cli.display.progress import progress_of
from mjolnir.cli.display.run_summary import diffstat
from mjolnir.cli.files.saving import STANDARD_OUTPUT, copy, print_content, whole_file
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import ExportRequest, Pushed


@session_command()
@click.option("--base", metavar="REVISION", help="Compare with this, not with what it began from.")
@click.option("--turn", metavar="TURN", type=click.IntRange(0), help="Only what this turn changed.")
@click.option("--stat", is_flag=True, help="Only count the changed lines of each file.")
@json_option
def diff(
    app: App, session: str, base: str | None, turn: int | None, stat: bool, as_json: bool
) -> None:
    """Print all that a session changed, as a patch.

    Unless a base is named, commits that it took in from its base branch are left out.
    A suspended session is read from its checkpoint.
    """
    if stat and as_json:
        raise click.UsageError("Give --stat or --json, not both.")
    if base is not None and turn is not None:
        raise click.UsageError("Give --base or --turn, not both.")
    query = {"base": base, "turn_id": turn, "own_work": True, "or_checkpoint": True}
    path = route("sessions", session, "diff", **query, json=as_json or None)
    with app.client.open("GET", path, timeout=LONG_SILENCE_SECONDS) as answer:
        if stat:
            say("\n".join(diffstat(b"".join(answer.chunks))))
            return
        if turn is None:
            app.mark_seen(session)
        if as_json:
            print_json(b"".join(answer.chunks))
        else:
            print_content(answer.chunks, is_diff=True)


@session_command()
@click.option(
    "--kind",
    type=click.Choice(["patch", "branch", "bundle"]),
    default="patch",
    help="A patch (the default), a pushed branch or a Git bundle.",
)
@click.option("--branch", metavar="NAME", help="With --kind branch, the name to push to.")
@click.option("--out", type=click.Path(dir_okay=False, readable=False), help="Write to this file.")
@json_option
def export(
    app: App, session: str, kind: Any, branch: str | None, out: str | None, as_json: bool
) -> None:
    """Take the work out as a patch, a pushed branch or a bundle."""
    if (kind == "branch") != (branch is not None):
        raise click.UsageError("--kind branch and --branch NAME go together.")
    if kind == "branch" and out is not None:
        raise click.UsageError("A branch is pushed, so --out does not apply.")
    if kind == "bundle" and out in STANDARD_OUTPUT and sys.stdout.isatty():
        raise click.UsageError("A bundle is not text: name a file with --out.")
    request = ExportRequest(
        kind=kind,
        branch=branch,
        own_work=True,
        or_checkpoint=True,
        count_uncommitted=True,
        ignore_background_work=True,
    )
    path = route("sessions", session, "export")
    with ExitStack() as stack:
        # First, so that a path that cannot be written costs no export.
        file = None if out in STANDARD_OUTPUT else stack.enter_context(whole_file(str(out)))
        with progress_of(app, session):
            answer = stack.enter_context(
                app.client.open("POST", path, request, LONG_SILENCE_SECONDS)
            )
        if kind == "branch":
            return _report_push(b"".join(answer.chunks), as_json)
        _warn_of_uncommitted(int(answer.headers.get("x-mj-uncommitted-files", 0)), "bundled")
        if file is None:
            return print_content(answer.chunks, is_diff=True)
        written = copy(answer.chunks, file)
    if as_json:
        return print_json(json.dumps({"path": out, "bytes": written}).encode())
    return say(f"Wrote {out} ({size(written)}).")


def _report_push(response: bytes, as_json: bool) -> None:
    pushed = read(response, Pushed)
    print_reply(response, as_json, f"Pushed {pushed.branch} to {pushed.remote}.")
    _warn_of_uncommitted(pushed.uncommitted_files or 0, "pushed")


def _warn_of_uncommitted(count: int, done: str) -> None:
    if count:
        warn(f"Only commits were {done}: {counted(count, 'uncommitted file')} stayed behind.")
