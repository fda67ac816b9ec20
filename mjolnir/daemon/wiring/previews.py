"""Wiring for previews."""

from mjolnir.api.control.ports import PortsResource
from mjolnir.daemon.wiring.part import Part
from mjolnir.daemon.wiring.remote import RemotePart
from mjolnir.previews.service import Previews
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions


def wire_previews(foundation: Foundation, sessions: Sessions, remote: RemotePart) -> Part:
    registry, tunnels = sessions.registry, sessions.environments.tunnels
    previews = Previews(
        foundation.reactor, foundation.database, registry, tunnels, remote.listeners
    )
    sessions.extensions.add(previews)
    remote.on_revoke_all.append(previews.revoke)
    return Part(control=[PortsResource(registry, previews, tunnels)], services=[previews])
