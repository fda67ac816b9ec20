"""Wiring for the web viewer."""

import os
from collections.abc import Sequence

from attrs import frozen

from mjolnir.daemon.foundation import Foundation
from mjolnir.viewer.custom import CustomPages, find_dashboard
from mjolnir.viewer.pages import Pages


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
