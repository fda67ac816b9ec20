"""Running the dashboard, for `mj`, `mj go` and `mj simple`."""

import os
import sys

from mjolnir.cli.app import App
from mjolnir.cli.commands.dashboard import Opening
from mjolnir.cli.display.output import counted, warn
from mjolnir.dashboard.app import Dashboard
from mjolnir.dashboard.data import DashboardData
from mjolnir.locations import Locations


def run(app: App, opening: Opening) -> None:
    # A folder is one of this machine's, so `go` and `simple` refuse a remote daemon.
    locations = app.locations if opening.command or not app.remote else Locations.find(os.environ)
    app.client.request("GET", "/daemon")
    data = DashboardData(app.client, locations, os.environ, app.remote.url if app.remote else None)
    dashboard = Dashboard(data, opening._replace(workspace_id=app.workspace_id()))
    dashboard.run()
    if unsent := len(data.outbox):
        warn(f"{counted(unsent, 'prompt')} will be sent when the dashboard is next open.")
    sys.exit(dashboard.return_code)
