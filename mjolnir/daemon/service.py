"""The service tree. Each part is wired in a module of its own, and they meet here."""

# mypy: allow-untyped-calls

from collections.abc import Mapping
from functools import partial
from typing import Any

from twisted.application.service import IService
from twisted.logger import globalLogPublisher

from mjolnir.api.control.daemon import DaemonResource
from mjolnir.api.control.openapi import OpenApiResource
from mjolnir.concurrency import now_ms
from mjolnir.config import Config, load_config
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.listening.control import HEADERS, ControlListeners
from mjolnir.daemon.listening.monitor import MonitorPorts
from mjolnir.daemon.listening.session_socket import wire_session_socket
from mjolnir.daemon.problems import PartFailures
from mjolnir.daemon.running import InOrder
from mjolnir.daemon.storage import StoreService, Threads
from mjolnir.daemon.wiring.adoption import wire_adoption
from mjolnir.daemon.wiring.consent import wire_consent, wire_hooks
from mjolnir.daemon.wiring.delegation import wire_delegation, wire_memory, wire_review
from mjolnir.daemon.wiring.fleet import wire_fleet, wire_readings
from mjolnir.daemon.wiring.front_ends import wire_dashboards, wire_viewer
from mjolnir.daemon.wiring.github import wire_github
from mjolnir.daemon.wiring.ledger import wire_ledger, wire_prices
from mjolnir.daemon.wiring.monitor import MonitorPart, wire_monitor
from mjolnir.daemon.wiring.notifying import wire_notifying
from mjolnir.daemon.wiring.operating import wire_debug, wire_operating
from mjolnir.daemon.wiring.remote import wire_remote
from mjolnir.daemon.wiring.sessions import wire_sessions
from mjolnir.daemon.wiring.wiki import wire_wiki
from mjolnir.locations import Locations
from mjolnir.sessions.configuration import Configuration
from mjolnir.web.routes import RouteTable


def build(
    reactor: Any, locations: Locations, config: Config, environ: Mapping[str, str], umask: int
) -> IService:
    in_thread = Threads(reactor, reactor.getThreadPool())
    storage = StoreService(reactor, locations.database)
    configuration = Configuration(config, partial(load_config, locations, environ), in_thread)
    foundation = Foundation(
        reactor, in_thread, locations, environ, umask, storage.database, configuration
    )
    readings = wire_readings(foundation)
    sessions = wire_sessions(foundation, readings.for_ranking)
    github = wire_github(foundation, sessions)
    monitor_listeners = MonitorPorts(reactor, foundation.in_thread, locations, config.monitor.bind)
    consent = wire_consent(foundation)
    prices = wire_prices(foundation)
    ledger = wire_ledger(foundation, prices, consent.grants, sessions.feed)
    wiki = wire_wiki(
        foundation, sessions, consent.grants, lambda id: monitor.visible_sessions.is_managed(id)
    )
    memory = wire_memory(foundation, sessions, wiki.wiki)
    review = wire_review(foundation, sessions)
    delegation = wire_delegation(foundation, sessions)
    grew = [ledger.follower.notice, wiki.notice]
    monitor: MonitorPart = wire_monitor(foundation, consent.grants, prices, sessions, grew)
    fleet = wire_fleet(foundation, readings, sessions, monitor, ledger.ledger)
    hooks = wire_hooks(foundation, consent.grants, fleet.listener)
    viewer = wire_viewer(foundation)
    listeners = ControlListeners(reactor, locations, config.phone)
    remote = wire_remote(foundation, listeners)
    notifying = wire_notifying(
        foundation, monitor.visible_sessions, fleet.fleet.rows, remote.cookies
    )
    monitor_listeners.serve(
        RouteTable(
            "",
            [
                *monitor.resources,
                *consent.monitor_resources,
                *hooks.monitor_resources,
                *ledger.monitor_resources,
                *viewer.monitor_resources,
                notifying.publishing,
                *wire_debug(foundation),
            ],
        )
    )

    operating = wire_operating(
        foundation, sessions, monitor.visible_sessions.everything, ledger.ledger
    )
    stop = partial(reactor.callLater, 0, reactor.stop)
    failures = PartFailures(reactor, globalLogPublisher)
    status = DaemonResource(
        locations,
        now_ms(reactor),
        listeners,
        remote.tailnet,
        monitor_listeners,
        configuration,
        sessions.registry,
        sessions.disk,
        failures.describe,
        stop,
    )
    table = OpenApiResource(
        "/api/v1",
        [
            status,
            *sessions.resources,
            *wire_dashboards(foundation, sessions),
            *wire_adoption(foundation, sessions),
            *delegation.resources,
            *review.resources,
            *memory,
            *wiki.resources,
            *github.resources,
            *consent.control_resources,
            *hooks.control_resources,
            *ledger.control_resources,
            *fleet.resources,
            *remote.control_resources,
            *notifying.control_resources,
            *operating.control_resources,
        ],
        HEADERS,
    ).table
    table.add_unprefixed([*viewer.control_pages, *remote.control_pages, *operating.control_pages])
    table.add_unprefixed([notifying.publishing])
    listeners.serve(table)

    tree = InOrder()
    for service in (
        failures,
        storage,
        wiki.storage,
        monitor_listeners,
        listeners,
        wire_session_socket(foundation, sessions, table),
        remote.service,
        sessions.service,
        operating.service,
        delegation.service,
        github.service,
        *review.services,
        consent.service,
        *ledger.services,
        *fleet.services,
        monitor.service,
        *notifying.services,
        *wiki.services,
    ):
        service.setServiceParent(tree)
    return tree
