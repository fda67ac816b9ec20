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
from mjolnir.daemon.adoption import wire_adoption
from mjolnir.daemon.consent import wire_consent
from mjolnir.daemon.dashboards import wire_dashboards
from mjolnir.daemon.debug import wire_debug
from mjolnir.daemon.delegation import wire_delegation
from mjolnir.daemon.fleet import wire_fleet, wire_readings
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.github import wire_github
from mjolnir.daemon.hooks import wire_hooks
from mjolnir.daemon.ledger import wire_ledger, wire_prices
from mjolnir.daemon.listeners import HEADERS, ControlListeners
from mjolnir.daemon.memory import wire_memory
from mjolnir.daemon.monitor import MonitorPart, wire_monitor
from mjolnir.daemon.monitor_listeners import MonitorListeners
from mjolnir.daemon.notifying import wire_notifying
from mjolnir.daemon.operating import wire_operating
from mjolnir.daemon.problems import PartFailures
from mjolnir.daemon.remote import wire_remote
from mjolnir.daemon.review import wire_review
from mjolnir.daemon.running import InOrder
from mjolnir.daemon.session_socket import wire_session_socket
from mjolnir.daemon.sessions import wire_sessions
from mjolnir.daemon.storage import Storage, Threads
from mjolnir.daemon.viewer import wire_viewer
from mjolnir.daemon.wiki import wire_wiki
from mjolnir.locations import Locations
from mjolnir.sessions.configuration import Configuration
from mjolnir.web.routes import RouteTable


def build(
    reactor: Any, locations: Locations, config: Config, environ: Mapping[str, str], umask: int
) -> IService:
    in_thread = Threads(reactor, reactor.getThreadPool())
    storage = Storage(reactor, locations.database)
    configuration = Configuration(config, partial(load_config, locations, environ), in_thread)
    foundation = Foundation(
        reactor, in_thread, locations, environ, umask, storage.database, configuration
    )
    readings = wire_readings(foundation)
    sessions = wire_sessions(foundation, readings.for_ranking)
    github = wire_github(foundation, sessions)
    monitor_listeners = MonitorListeners(
        reactor, foundation.in_thread, locations, config.monitor.bind
    )
    consent = wire_consent(foundation)
    prices = wire_prices(foundation)
    ledger = wire_ledger(foundation, prices, consent.grants, sessions.feed)
    wiki = wire_wiki(foundation, sessions, consent.grants, lambda id: monitor.roster.is_managed(id))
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
    notifying = wire_notifying(foundation, monitor.roster, fleet.fleet.rows, remote.cookies)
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

    operating = wire_operating(foundation, sessions, monitor.roster.everything, ledger.ledger)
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
