"""`mj fetch`, `put-file` and `memory`, for a session's files and its project's notes."""

import json
import sys
from typing import IO
from urllib.parse import unquote_plus

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, print_json, print_table, say, size, visible
from mjolnir.cli.files.saving import STANDARD_OUTPUT, copy, print_content, whole_file
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS
from mjolnir.client.json_object import read
from mjolnir.client.shapes import FileEntry, Listing, MemoryView, Uploaded
from mjolnir.shapes.limits import UPLOAD_BYTES

path_option = click.option(
    "--path", required=True, metavar="PATH", help="As the agent would name it."
)


@session_command()
@path_option
@click.option("--ls", "listing", is_flag=True, help="List it instead.")
@click.option("--stdout", is_flag=True, help="Print it instead; a directory as a ZIP archive.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, readable=False),
    help="Write it to this file instead; a directory as a ZIP archive.",
)
@json_option
def fetch(
    app: App, session: str, path: str, listing: bool, stdout: bool, out: str | None, as_json: bool
) -> None:
    """Copy a file or directory out of a session.

    The copy goes into a new temporary directory, and its path is printed.
    """
    if listing + stdout + (out is not None) > 1:
        raise click.UsageError("Give only one of --ls, --stdout and --out.")
    source = app.session_route(
        session, "files", path=path, list=listing or None, or_checkpoint=True
    )
    with app.client.open("GET", source, timeout=LONG_SILENCE_SECONDS) as answer:
        is_zip = answer.headers.get("content-type") == "application/zip"
        remote_path = unquote_plus(answer.headers.get("x-mj-fetched-path", path))
        if listing:
            return _print_listing(b"".join(answer.chunks), as_json)
        if out not in STANDARD_OUTPUT:
            with whole_file(kept := str(out)) as file:
                copy(answer.chunks, file)
        elif not stdout and out is None:
            from mjolnir.cli.files.unpacking import keep_copy

            kept = keep_copy(remote_path, b"".join(answer.chunks), is_zip)
        elif is_zip and sys.stdout.isatty():
            raise Failure(f"{path} is a directory, and its archive is not text; --ls lists it")
        else:
            return print_content(answer.chunks)
    if as_json:
        return print_json(json.dumps({"path": kept, "fetched_path": remote_path}).encode())
    return say(kept)


@session_command(unnamed="only", is_argument=lambda word, options: True)
@path_option
@click.argument("source", type=click.File("rb"))
@click.option("--overwrite", is_flag=True, help="Replace a file that is there.")
@json_option
def put_file(
    app: App, session: str, path: str, source: IO[bytes], overwrite: bool, as_json: bool
) -> None:
    """Copy a file into an idle session.

    SOURCE may be - for standard input.
    """
    content = source.read(UPLOAD_BYTES + 1)
    if len(content) > UPLOAD_BYTES:
        raise Failure(f"an upload may hold at most {UPLOAD_BYTES >> 20} MiB")
    target = app.session_route(session, "files", path=path, overwrite=overwrite or None)
    response = app.client.request("PUT", target, content, LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
    else:
        written = read(response, Uploaded)
        say(f"Wrote {written.path} ({size(written.bytes)}).")


def _print_listing(response: bytes, as_json: bool) -> None:
    if as_json:
        print_json(response)
    else:
        print_table(map(_row, read(response, Listing).entries))


def _row(entry: FileEntry) -> tuple[object, ...]:
    name = entry.name + (f" -> {entry.target}" if entry.target else "")
    return entry.kind, entry.size, entry.modified or "-", visible(name)


@session_command()
@json_option
def memory(app: App, session: str, as_json: bool) -> None:
    """Show where the project's memory is kept, and list its documents."""
    body = app.client.request("GET", app.session_route(session, "memory"))
    if as_json:
        print_json(body)
        return
    found = read(body, MemoryView)
    say(found.directory)
    if rows := [(each.path, str(each.bytes)) for each in found.documents]:
        print_table(rows, ("DOCUMENT", "BYTES"))
    if not found.enabled:
        say("This session is not given it.")
