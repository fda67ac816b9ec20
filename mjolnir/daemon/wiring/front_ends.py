"""Wiring for the web viewer, and for what terminal dashboards ask of the daemon."""

import os
from functools import partial

from mjolnir.api.control.ui import DashboardListsResource, UiRequestsResource
from mjolnir.config.editing import edited_text
from mjolnir.daemon.wiring.part import Part
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.viewer.custom import CustomPages, find_dashboard
from mjolnir.viewer.pages import Pages


def wire_dashboards(foundation: Foundation, sessions: Sessions) -> Part:
    try_edits = partial(edited_text, foundation.locations, foundation.environ)
    resources = [
        UiRequestsResource(sessions.registry, partial(foundation.in_thread, try_edits)),
        DashboardListsResource(
            foundation.reactor, sessions.registry, sessions.workspaces, sessions.feed
        ),
    ]
    return Part(control=resources)


def wire_viewer(foundation: Foundation) -> Part:
    in_thread = foundation.in_thread
    installed = os.path.join(foundation.locations.monitor_dir, "web")
    custom = find_dashboard([foundation.environ.get("IRRLICHT_UI_DIR"), installed])
    watching = CustomPages(in_thread, custom) if custom else Pages(in_thread, "watching")
    return Part(pages=[Pages(in_thread, "control")], monitor=[watching])
