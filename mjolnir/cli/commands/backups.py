"""`mj backup` and `mj restore`, which save every session to one file and bring them back."""

import os
import time
from typing import TYPE_CHECKING

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import Failure, counted, note, say, size, warn
from mjolnir.cli.files.saving import copy, whole_file
from mjolnir.client.api import LONG_SILENCE_SECONDS

if TYPE_CHECKING:
    from mjolnir.model.backup import BackupManifest


@click.command()
@click.option("--out", metavar="FILE", help="Default: mjolnir-backup-DATE-TIME.zip")
@pass_app
def backup(app: App, out: str | None) -> None:
    """Save every session, its work and the ledger. Nothing is stopped.

    Exits with 1, and keeps the file, if a session that was not busy could not be saved.
    """
    from mjolnir.cli.files.backups import read_manifest

    out = out or time.strftime("mjolnir-backup-%Y%m%d-%H%M%S.zip")
    if out == "-" or (os.path.exists(out) and not os.path.isfile(out)):
        raise click.UsageError("--out must name a file, since the backup is read back.")
    with whole_file(out) as file:
        os.fchmod(file.fileno(), 0o600)
        with app.client.open("POST", "/backup", {}, LONG_SILENCE_SECONDS) as answer:
            written = copy(answer.chunks, file)
        manifest = read_manifest(file.name)
    say(out)
    note(f"Saved {counted(manifest.sessions, 'session')} ({size(written)}).")
    _tell_shortfalls(manifest)
    if failures := sum(each.is_failure for each in manifest.shortfalls):
        raise Failure(
            f"the backup is incomplete: {counted(failures, 'session')} could not be saved"
        )


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@pass_app
def restore(app: App, file: str) -> None:
    """Unpack a backup into a data directory that has no sessions."""
    from mjolnir.cli.files.backups import read_manifest, restore_into

    manifest = read_manifest(file)
    restore_into(app.locations, file)
    taken = time.strftime("%Y-%m-%d %H:%M", time.localtime(manifest.created_at_ms / 1000))
    say(f"Restored {counted(manifest.sessions, 'session')}, as of {taken}.")
    _tell_shortfalls(manifest)
    note(f"None is running. `{app.command_line('resume')} SESSION` brings one back.")


def _tell_shortfalls(manifest: "BackupManifest") -> None:
    for each in manifest.shortfalls:
        warn(f"{each.session_id[:SHORT_ID]} is without {each.lacking}: {each.reason}")
