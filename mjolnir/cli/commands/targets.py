"""`mj hosts` and `upgrade-container`, for the targets that sessions run on."""

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import note, print_json, print_table, say, warn
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS
from mjolnir.client.json_object import read
from mjolnir.client.shapes import HostList, TargetHealth, UpgradeRequest, UpgradeSelection


@click.command()
@json_option
@pass_app
def hosts(app: App, as_json: bool) -> None:
    """Check every target now, and show its host's size."""
    response = app.client.request("GET", "/hosts", timeout=LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
    else:
        rows = map(_row, read(response, HostList).targets)
        print_table(rows, ("TARGET", "KIND", "HOST", "CPUS", "MEMORY", "STATE"))


@session_command(unnamed="refuse")
@click.option(
    "--acknowledge-writable-layer-loss",
    "acknowledged",
    is_flag=True,
    help="Replace it once the session is idle.",
)
@click.option("--cancel", is_flag=True, help="Withdraw an upgrade that has not begun.")
@json_option
def upgrade_container(
    app: App, session: str, acknowledged: bool, cancel: bool, as_json: bool
) -> None:
    """Replace a session's container with the configured image.

    With no flag, this only shows what would be kept and lost.
    """
    if acknowledged and cancel:
        raise click.UsageError("Give --acknowledge-writable-layer-loss or --cancel, not both.")
    path = app.session_route(session, "container-upgrade")
    response = app.client.request("DELETE" if cancel else "GET", path)
    if acknowledged:
        request = UpgradeRequest(
            selection=read(response, UpgradeSelection), acknowledge_writable_layer_loss=True
        )
        app.client.request("POST", path, request)
    if as_json:
        print_json(response)
    elif cancel:
        note("The upgrade is withdrawn.")
    else:
        _describe(read(response, UpgradeSelection), acknowledged)


def _describe(preview: UpgradeSelection, acknowledged: bool) -> None:
    say(f"From  {preview.current_image}\nTo    {preview.target_image}")
    say(f"Kept  {', '.join(preview.retained_mounts)}")
    warn(preview.warning)
    if acknowledged:
        note(f"Session {preview.session_id[:SHORT_ID]} will be upgraded as soon as it is idle.")
    else:
        note("To go ahead, add --acknowledge-writable-layer-loss.")


def _row(target: TargetHealth) -> tuple[str, ...]:
    cpus, memory = target.cpus, target.memory_bytes
    return (
        target.target_id,
        target.kind,
        target.host,
        f"{cpus:g}" if cpus else "-",
        f"{memory / 2**30:.1f} GiB" if memory else "-",
        target.problem or "ready",
    )
