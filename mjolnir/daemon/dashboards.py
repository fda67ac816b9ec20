"""Wiring for what the terminal dashboards ask of the daemon."""

from collections.abc import Sequence
from functools import partial

from mjolnir.api.control.ui_requests import UiRequestsResource
from mjolnir.api.control.ui_shelf import UiShelfResource
from mjolnir.config.editing import edited_text
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.sessions import SessionsPart


def wire_dashboards(foundation: Foundation, sessions: SessionsPart) -> Sequence[object]:
    try_edits = partial(edited_text, foundation.locations, foundation.environ)
    return [
        UiRequestsResource(sessions.registry, partial(foundation.in_thread, try_edits)),
        UiShelfResource(foundation.reactor, sessions.registry, sessions.workspaces, sessions.feed),
    ]
