"""Wiring for the half that watches sessions."""

from collections.abc import Callable, Sequence
from functools import partial

from attrs import frozen

from mjolnir.api.monitor.about import AboutResource
from mjolnir.api.monitor.sessions import MonitorSessionsResource
from mjolnir.daemon.wiring.part import Part, agent_homes
from mjolnir.fleet.managed_publisher import ManagedPublisher
from mjolnir.monitor.activity_log import ActivityLog
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.broadcasts import Broadcasts
from mjolnir.monitor.consent.permissions import KITTY_CONTROL, MANAGED_SESSIONS
from mjolnir.monitor.focus import Focus
from mjolnir.monitor.interfaces import Grants, HookListener, LazyPrices
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.processes import SystemProcesses, watched_ancestor
from mjolnir.monitor.watching.repositories import RepositoryReader
from mjolnir.monitor.watching.service import Monitor
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.targets.machine import LocalMachine


@frozen
class MonitorPart(Part):
    listener: HookListener
    visible_sessions: VisibleSessions
    managed_publisher: ManagedPublisher


def wire_monitor(
    foundation: Foundation,
    grants: Grants,
    prices: LazyPrices,
    sessions: Sessions,
    grew: Sequence[Callable[[Adapter, TranscriptFile], object]],
) -> MonitorPart:
    reactor, database, environ = foundation.reactor, foundation.database, foundation.environ
    locations, adapters = foundation.locations, list(ADAPTERS.values())

    visible_sessions = VisibleSessions(
        reactor, locations.data_dir, partial(grants.is_granted, *MANAGED_SESSIONS)
    )
    broadcasts = Broadcasts(reactor, visible_sessions.public)
    grants.subscribe(broadcasts.permissions_updated)
    grants.subscribe(visible_sessions.consent_changed)
    context = Context(
        clock=reactor,
        in_thread=foundation.in_thread,
        database=database,
        home=agent_homes(foundation),
        prices=prices,
        processes=SystemProcesses(locations.home, watched_ancestor(environ)),
        git=RepositoryReader(environ),
        visible_sessions=visible_sessions,
        grew=lambda adapter, transcript: [notice(adapter, transcript) for notice in grew],
    )
    monitor = Monitor(context, adapters, grants, reactor.callFromThread)
    parts = _Parts(
        ActivityLog(reactor, database, visible_sessions.everything),
        visible_sessions,
        ManagedPublisher(
            reactor, database, sessions.feed, sessions.registry, visible_sessions, prices
        ),
        monitor,
    )
    focus = Focus(
        reactor, LocalMachine(reactor, environ), partial(grants.is_granted, *KITTY_CONTROL)
    )
    return MonitorPart(
        monitor,
        visible_sessions,
        parts.managed_publisher,
        monitor=[
            AboutResource(adapters),
            MonitorSessionsResource(reactor, visible_sessions.public, broadcasts, focus),
        ],
        services=[parts],
    )


@frozen
class _Parts:
    activity_log: ActivityLog
    visible_sessions: VisibleSessions
    managed_publisher: ManagedPublisher
    monitor: Monitor

    def start(self) -> None:
        self.activity_log.start()
        self.managed_publisher.start()
        self.monitor.start()

    async def stop(self) -> None:
        await self.monitor.stop()
        await self.managed_publisher.stop()
        self.visible_sessions.close()
        await self.activity_log.stop()
