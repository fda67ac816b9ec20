"""Wiring for the half that watches sessions."""

from collections.abc import Callable, Sequence
from functools import partial

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.monitor.about import AboutResource
from mjolnir.api.monitor.sessions import MonitorSessionsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.homes import agent_homes
from mjolnir.daemon.running import Running
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.fleet.enrolment import Enrolment
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, Transcript
from mjolnir.monitor.boundaries import Grants, LazyPrices, Listener
from mjolnir.monitor.broadcasts import Broadcasts
from mjolnir.monitor.chronicle import Chronicle
from mjolnir.monitor.consent.catalogue import KITTY_CONTROL, MANAGED_SESSIONS
from mjolnir.monitor.focus import Focus
from mjolnir.monitor.roster import Roster
from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.processes import SystemProcesses, watched_ancestor
from mjolnir.monitor.watching.repositories import Git
from mjolnir.monitor.watching.service import Monitor
from mjolnir.targets.machine import LocalMachine


@frozen
class MonitorPart:
    listener: Listener
    roster: Roster
    broadcasts: Broadcasts
    resources: Sequence[object]
    """For the monitor's listeners, whose routes have no prefix."""
    enrolment: Enrolment
    service: IService


def wire_monitor(
    foundation: Foundation,
    grants: Grants,
    prices: LazyPrices,
    sessions: SessionsPart,
    grew: Sequence[Callable[[Adapter, Transcript], object]],
) -> MonitorPart:
    reactor, database, environ = foundation.reactor, foundation.database, foundation.environ
    locations, adapters = foundation.locations, list(ADAPTERS.values())

    roster = Roster(reactor, locations.data_dir, partial(grants.is_granted, *MANAGED_SESSIONS))
    broadcasts = Broadcasts(reactor, roster.public)
    grants.subscribe(broadcasts.permissions_updated)
    grants.subscribe(roster.consent_changed)
    context = Context(
        clock=reactor,
        in_thread=foundation.in_thread,
        database=database,
        home=agent_homes(foundation),
        prices=prices,
        processes=SystemProcesses(locations.home, watched_ancestor(environ)),
        git=Git(environ),
        roster=roster,
        grew=lambda adapter, transcript: [notice(adapter, transcript) for notice in grew],
    )
    monitor = Monitor(context, adapters, grants, reactor.callFromThread)
    parts = _Parts(
        Chronicle(reactor, database, roster.everything),
        roster,
        Enrolment(reactor, database, sessions.feed, sessions.registry, roster, prices),
        monitor,
    )
    focus = Focus(
        reactor, LocalMachine(reactor, environ), partial(grants.is_granted, *KITTY_CONTROL)
    )
    return MonitorPart(
        monitor,
        roster,
        broadcasts,
        [
            AboutResource(adapters),
            MonitorSessionsResource(reactor, roster.public, broadcasts, focus),
        ],
        parts.enrolment,
        Running(reactor, parts),
    )


@frozen
class _Parts:
    chronicle: Chronicle
    roster: Roster
    enrolment: Enrolment
    monitor: Monitor

    def start(self) -> None:
        self.chronicle.start()
        self.enrolment.start()
        self.monitor.start()

    async def stop(self) -> None:
        await self.monitor.stop()
        await self.enrolment.stop()
        self.roster.close()
        await self.chronicle.stop()
