"""Wiring for what tells others of this daemon's sessions: notifications, and publishing."""

import socket
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from attrs import frozen
from twisted.application.service import IService
from twisted.web.http import Request

from mjolnir.api.control.notifications import NotificationsResource
from mjolnir.api.monitor.about import brandings
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.pushing import wire_pushing
from mjolnir.daemon.running import Running
from mjolnir.fleet.rows import FleetMember
from mjolnir.hub.publishing.address import HubAddress
from mjolnir.hub.publishing.forwarder import Forwarder
from mjolnir.hub.publishing.publisher import Publisher
from mjolnir.hub.publishing.routes import PublishResource
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.roster import Roster
from mjolnir.notify.bulletins import Bulletins
from mjolnir.notify.notifier import Notifier
from mjolnir.notify.pusher import PushPolicy, Subscriber
from mjolnir.notify.routes import PushResource
from mjolnir.store.publishing import Destination
from mjolnir.targets.machine import LocalMachine
from mjolnir.web.outgoing import Outgoing
from mjolnir.web.signin.cookies import Cookies

if TYPE_CHECKING:
    from mjolnir.hub.publishing.dialler import Dialler


@frozen
class NotifyingPart:
    control_resources: Sequence[object]
    publishing: object
    """Its routes have whole paths, and both APIs serve them."""
    services: Sequence[IService]
    """They must stop before the monitor, whose sessions all go when it does."""


def wire_notifying(
    foundation: Foundation, roster: Roster, rows: Mapping[str, FleetMember], cookies: Cookies
) -> NotifyingPart:
    reactor, database, configuration = (
        foundation.reactor,
        foundation.database,
        foundation.configuration,
    )
    instance, data_dir = foundation.locations.instance, foundation.locations.data_dir
    hostname = socket.gethostname().partition(".")[0] + (f" ({instance})" if instance else "")

    async def policy() -> PushPolicy:
        notify = (await configuration.latest_usable()).notify
        return PushPolicy(notify.push_contact, notify.push_hosts)

    def subscriber(request: Request) -> Subscriber:
        browser = cookies.browser(request)
        return Subscriber("", browser.id if browser else None)

    pusher, courier = wire_pushing(
        reactor, foundation.environ, foundation.in_thread, database, data_dir, policy
    )
    notifier = Notifier(
        reactor,
        database,
        configuration,
        Bulletins(roster.everything, rows),
        hostname,
        pusher,
        courier,
        lambda variables: LocalMachine(reactor, {**foundation.environ, **variables}),
    )
    publisher = _publisher(foundation, Bulletins(roster.public, rows), hostname)
    return NotifyingPart(
        [PushResource(pusher, subscriber), NotificationsResource(notifier)],
        PublishResource(publisher),
        [Running(reactor, notifier), Running(reactor, publisher)],
    )


def _publisher(foundation: Foundation, bulletins: Bulletins, hostname: str) -> Publisher:
    reactor, environ = foundation.reactor, foundation.environ

    def dial(to: Destination, hello: str) -> "Dialler":
        from mjolnir.hub.publishing.dialler import Dialler, endpoint_for

        address = HubAddress.parse(to.url)
        agents = brandings(ADAPTERS.values())
        forward = partial(Forwarder, reactor, bulletins, agents)
        endpoint = endpoint_for(Outgoing(reactor, environ), address, to.ca)
        return Dialler(reactor, endpoint, address, hello, forward)

    url, token = (environ.get(f"IRRLICHT_RELAY_{name}", "").strip() for name in ("URL", "TOKEN"))
    return Publisher(foundation.database, hostname, Destination(url, token) if url else None, dial)
