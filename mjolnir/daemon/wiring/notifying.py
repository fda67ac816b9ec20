"""Wiring for what tells others of this daemon's sessions: notifications, and publishing."""

import socket
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from attrs import frozen
from twisted.web.http import Request

from mjolnir.api.control.daemon import NotificationsResource
from mjolnir.api.monitor.about import brandings
from mjolnir.daemon.wiring.part import Part
from mjolnir.daemon.wiring.web_push import wire_pushing
from mjolnir.hub.publishing.address import HubAddress
from mjolnir.hub.publishing.forwarder import Forwarder
from mjolnir.hub.publishing.publisher import Publisher
from mjolnir.hub.publishing.routes import PublishResource
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.notify.notifier import Notifier
from mjolnir.notify.pusher import PushPolicy, Subscriber
from mjolnir.notify.routes import PushResource
from mjolnir.notify.session_reports import SessionReports
from mjolnir.sessions.foundation import Foundation
from mjolnir.shapes.fleet import FleetMember
from mjolnir.store.publishing import HubDestination
from mjolnir.targets.machine import LocalMachine
from mjolnir.web.outgoing import Outgoing
from mjolnir.web.signin.cookies import Cookies

if TYPE_CHECKING:
    from mjolnir.hub.publishing.reconnector import HubReconnector


@frozen
class NotifyingPart(Part):
    notifier: Notifier


def wire_notifying(
    foundation: Foundation,
    visible_sessions: VisibleSessions,
    rows: Mapping[str, FleetMember],
    cookies: Cookies,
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

    pusher, sender = wire_pushing(
        reactor, foundation.environ, foundation.in_thread, database, data_dir, policy
    )
    notifier = Notifier(
        reactor,
        database,
        configuration,
        SessionReports(visible_sessions.everything, rows),
        hostname,
        pusher,
        sender,
        lambda variables: LocalMachine(reactor, {**foundation.environ, **variables}),
    )
    publisher = _publisher(foundation, SessionReports(visible_sessions.public, rows), hostname)
    publishing = [PublishResource(publisher)]
    return NotifyingPart(
        notifier,
        control=[PushResource(pusher, subscriber), NotificationsResource(notifier)],
        pages=publishing,
        monitor=publishing,
        services=[notifier, publisher],
    )


def _publisher(foundation: Foundation, session_reports: SessionReports, hostname: str) -> Publisher:
    reactor, environ = foundation.reactor, foundation.environ

    def dial(to: HubDestination, hello: str) -> "HubReconnector":
        from mjolnir.hub.publishing.reconnector import HubReconnector, endpoint_for

        address = HubAddress.parse(to.url)
        agents = brandings(ADAPTERS.values())
        forward = partial(Forwarder, reactor, session_reports, agents)
        endpoint = endpoint_for(Outgoing(reactor, environ), address, to.ca)
        return HubReconnector(reactor, endpoint, address, hello, forward)

    url, token = (environ.get(f"IRRLICHT_RELAY_{name}", "").strip() for name in ("URL", "TOKEN"))
    return Publisher(
        foundation.database, hostname, HubDestination(url, token) if url else None, dial
    )
