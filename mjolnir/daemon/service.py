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
from mjolnir.daemon.listening.control import HEADERS, ControlListeners
from mjolnir.daemon.listening.monitor import MonitorPorts
from mjolnir.daemon.listening.session_socket import wire_session_socket
from mjolnir.daemon.problems import PartFailures
from mjolnir.daemon.running import InOrder, Running, Startable
from mjolnir.daemon.storage import StoreService, Threads
from mjolnir.daemon.wiring.backlog import wire_backlog
from mjolnir.daemon.wiring.consent import wire_consent, wire_hooks
from mjolnir.daemon.wiring.delegation import wire_delegation, wire_memory, wire_review
from mjolnir.daemon.wiring.fleet import wire_fleet
from mjolnir.daemon.wiring.forges import wire_forges
from mjolnir.daemon.wiring.front_ends import wire_dashboards, wire_viewer
from mjolnir.daemon.wiring.github import wire_github
from mjolnir.daemon.wiring.ledger import wire_ledger, wire_prices
from mjolnir.daemon.wiring.monitor import wire_monitor
from mjolnir.daemon.wiring.notifying import wire_notifying
from mjolnir.daemon.wiring.operating import wire_operating
from mjolnir.daemon.wiring.part import Part
from mjolnir.daemon.wiring.previews import wire_previews
from mjolnir.daemon.wiring.remote import RemotePart, wire_remote
from mjolnir.daemon.wiring.sessions import wire_adoption, wire_sessions
from mjolnir.daemon.wiring.wiki import wire_wiki
from mjolnir.locations import Locations
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.quota.readings import Readings
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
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
    readings = Readings(reactor, storage.database)
    sessions = Sessions(foundation, readings.for_ranking)
    listeners = ControlListeners(reactor, locations, config.phone)
    workers = sessions.environments.workers.local_pids
    monitor_ports = MonitorPorts(reactor, in_thread, locations, config.monitor.bind, workers)
    remote = wire_remote(foundation, listeners)
    wiki_storage, parts = _features(foundation, sessions, readings, remote)

    stop = partial(reactor.callLater, 0, reactor.stop)
    failures = PartFailures(reactor, globalLogPublisher)
    status = DaemonResource(
        locations,
        now_ms(reactor),
        listeners,
        remote.tailnet,
        monitor_ports,
        configuration,
        sessions.registry,
        sessions.disk,
        failures.describe,
        stop,
    )
    control = [status, *(each for part in parts for each in part.control)]
    table = OpenApiResource("/api/v1", control, HEADERS).table
    table.add_unprefixed(each for part in parts for each in part.pages)
    listeners.serve(table)
    monitor_ports.serve(RouteTable("", (each for part in parts for each in part.monitor)))

    tree = InOrder()
    for service in (
        failures,
        storage,
        # Before the sessions, which may have a destroy to finish.
        Running(reactor, wiki_storage),
        monitor_ports,
        listeners,
        wire_session_socket(foundation, sessions, table),
        *(Running(reactor, each) for part in parts for each in part.services),
    ):
        service.setServiceParent(tree)
    return tree


def _features(
    foundation: Foundation, sessions: Sessions, readings: Readings, remote: RemotePart
) -> tuple[Startable, list[Part]]:
    """The wiki's storage, and every part in the order in which they start."""
    github = wire_github(foundation, sessions)
    consent = wire_consent(foundation)
    grants, prices = consent.grants, wire_prices(foundation)
    wiki = wire_wiki(foundation, sessions, grants, lambda id: visible.is_managed(id))
    ledger = wire_ledger(foundation, prices, grants, sessions.feed, wiki.wiki)
    memory = wire_memory(foundation, sessions, wiki.wiki)
    review = wire_review(foundation, sessions)
    delegation = wire_delegation(foundation, sessions)
    grew = [ledger.follower.notice, wiki.notice]
    monitor = wire_monitor(foundation, grants, prices, sessions, grew)
    visible: VisibleSessions = monitor.visible_sessions
    fleet = wire_fleet(foundation, readings, sessions, monitor, ledger.ledger, grants)
    notifying = wire_notifying(foundation, visible, fleet.fleet.rows, remote.cookies)
    forges = wire_forges(foundation, sessions, github, notifying.notifier)
    return wiki.storage, [
        remote,
        # Before the sessions, which may have a suspend to finish.
        wire_previews(foundation, sessions, remote),
        wire_sessions(foundation, sessions, ledger.ledger),
        wire_adoption(foundation, sessions),
        wire_dashboards(foundation, sessions),
        wire_viewer(foundation),
        wire_operating(foundation, sessions, visible.everything, ledger.ledger),
        memory,
        delegation,
        github,
        review,
        consent,
        wire_hooks(foundation, grants, fleet.listener),
        ledger,
        fleet,
        monitor,
        # These two stop before the monitor, whose sessions all go when it does.
        notifying,
        wiki,
        forges,
        wire_backlog(foundation, sessions, readings, ledger.ledger, notifying.notifier, forges),
    ]
