"""`mj doctor` and `mj diagnose`, which check this machine and report on it."""

import json
import os

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import note, print_json, say
from mjolnir.cli.files.saving import whole_file
from mjolnir.cli.options.shared import json_option

_COLOURS = {"ready": "green", "warning": "yellow", "fixable": "red"}
_LISTED_SESSIONS = 10


@click.command()
@click.option("--smoke", is_flag=True, help="Also run a shell session on each ready target.")
@json_option
@pass_app
def doctor(app: App, smoke: bool, as_json: bool) -> None:
    """Check this machine, and show what takes disk space.

    The exit status is 1 if something needs fixing.
    """
    if not examine(app, smoke, as_json, disk=True):
        click.get_current_context().exit(1)


def examine(app: App, smoke: bool = False, as_json: bool = False, disk: bool = False) -> bool:
    """Prints the checks, and says whether nothing needs fixing."""
    from mjolnir.cli.machine.checks import check_machine
    from mjolnir.cli.machine.disk import check_disk
    from mjolnir.cli.machine.smoke import smoke_test

    checks = list(check_machine(app))
    if smoke and not any(check.id == "git" and check.status == "fixable" for check in checks):
        checks += smoke_test(app)
    if disk:
        checks += check_disk(app, None if as_json else _LISTED_SESSIONS)
    if as_json:
        print_json(json.dumps([check._asdict() for check in checks]).encode())
    else:
        width = max(len(check.id) for check in checks)
        for check in checks:
            lines = [*check.detail.splitlines(), *(check.remediation or "").splitlines()]
            say(f"{check.status:13}", nl=False, fg=_COLOURS.get(check.status))
            say(f"{check.id:{width}}  " + ("\n" + " " * (width + 15)).join(lines))
    return all(check.status != "fixable" for check in checks)


@click.command()
@click.option("--out", default="irrlicht-diag.tar.gz", show_default=True, metavar="FILE")
@pass_app
def diagnose(app: App, out: str) -> None:
    """Save versions, settings and the log for a bug report.

    Secrets are left out. It needs no daemon, and starts none.
    """
    from mjolnir.diagnostics.bundle import build_bundle

    with whole_file(out) as file:
        file.write(build_bundle(app.locations, os.environ))
    say(out)
    note("The log names your projects and hosts. Look through it before you share it.")
