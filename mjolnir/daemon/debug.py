"""Wiring for `/debug/`."""

from collections.abc import Sequence

from mjolnir.api.monitor.debug import BundleResource, ProfilesResource
from mjolnir.daemon.foundation import Foundation


def wire_debug(foundation: Foundation) -> Sequence[object]:
    """Resources for the monitor's listeners."""

    def build() -> bytes:
        from mjolnir.diagnostics.bundle import build_bundle

        return build_bundle(foundation.locations, foundation.environ)

    return [
        BundleResource(foundation.in_thread, build),
        ProfilesResource(foundation.reactor, foundation.in_thread),
    ]
