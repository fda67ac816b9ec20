"""Wiring for what the terminal dashboards ask of the daemon."""

import os
from collections.abc import Sequence
from functools import partial

from attrs import frozen

from mjolnir.api.control.ui import DashboardListsResource, UiRequestsResource
from mjolnir.config.editing import edited_text
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.wiring.sessions import SessionsPart
from mjolnir.viewer.custom import CustomPages, find_dashboard
from mjolnir.viewer.pages import Pages


def wire_dashboards(foundation: Foundation, sessions: SessionsPart) -> Sequence[object]:
    try_edits = partial(edited_text, foundation.locations, foundation.environ)
    return [
        UiRequestsResource(sessions.registry, partial(foundation.in_thread, try_edits)),
        DashboardListsResource(
            foundation.reactor, sessions.registry, sessions.workspaces, sessions.feed
        ),
    ]


@frozen
class ViewerPart:
    control_pages: Sequence[object]
    """Served outside the control API's prefix."""
    monitor_resources: Sequence[object]


def wire_viewer(foundation: Foundation) -> ViewerPart:
    in_thread = foundation.in_thread
    installed = os.path.join(foundation.locations.monitor_dir, "web")
    custom = find_dashboard([foundation.environ.get("IRRLICHT_UI_DIR"), installed])
    watching = CustomPages(in_thread, custom) if custom else Pages(in_thread, "watching")
    return ViewerPart([Pages(in_thread, "control")], [watching])
