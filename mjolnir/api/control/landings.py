"""Routes that sync a session with its base branch, and land its work there."""

from collections import defaultdict
from contextlib import suppress

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.ledger.service import Ledger
from mjolnir.model.landing import Landing
from mjolnir.model.spend import DOLLAR
from mjolnir.sessions.landing.queue import LandingQueue
from mjolnir.sessions.landing.syncs import Syncs
from mjolnir.sessions.lifecycle.rewind_requests import RewindRequests
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.history import Rewound
from mjolnir.shapes.landing import (
    LandedCost,
    LandedCosts,
    Landings,
    LandingsQuery,
    LandingView,
    LandRequest,
    Synced,
    SyncRequest,
)
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed

_WAIT_SECONDS = 20


def landing_view(landing: Landing) -> LandingView:
    is_on_branch = landing.state in ("pushing", "landed")
    return LandingView(
        landing_id=landing.id,
        session_id=landing.session_id,
        repository=landing.repository,
        branch=landing.branch,
        state=landing.state,
        check=landing.check_command,
        rounds=landing.rounds,
        max_rounds=landing.max_rounds,
        created_at_ms=landing.created_at_ms,
        reason=landing.reason,
        output=landing.output,
        commit=landing.candidate.commit if landing.candidate and is_on_branch else None,
        ended_at_ms=landing.ended_at_ms,
    )


def _listed(landings: list[Landing]) -> Landings:
    return Landings(tuple(map(landing_view, landings)), sum(each.revision + 1 for each in landings))


@frozen
class SyncResource:
    app = Klein()

    _registry: Registry
    _syncs: Syncs
    _rewinds: RewindRequests

    @app.route("/sessions/<session_id>/sync", methods=["POST"])
    @typed()
    async def sync(self, session_id: str, body: SyncRequest) -> Synced:
        """Merge the base branch into the checkout, between turns. A conflict starts a turn."""
        return await self._syncs.sync(await self._registry.find(session_id), body.branch)

    @app.route("/sessions/<session_id>/sync/undo", methods=["POST"])
    @typed()
    async def undo_sync(self, session_id: str, body: NoFields) -> Rewound:
        """Rewind the session to just before its last sync."""
        return await self._rewinds.undo_sync(await self._registry.find(session_id))


@frozen
class LandingsResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _queue: LandingQueue
    _ledger: Ledger

    @app.route("/landings", methods=["POST"])
    @typed(status=202)
    async def land(self, body: LandRequest) -> Landings:
        """Queue sessions to land on their base branch, each once it passes the check there."""
        sessions = [await self._registry.find(each) for each in body.session_ids]
        return _listed(await self._queue.add(sessions, body))

    @app.route("/landings", methods=["GET"])
    @typed()
    async def landings(self, query: LandingsQuery) -> Landings:
        """List the named landings, a session's, or else those under way and the last 50 to end.

        With `after_revision`, it waits up to 20 seconds for the revision to be another.
        """
        with suppress(TimeoutError):
            return await within(_WAIT_SECONDS, self._clock, self._changed(query))
        return await self._select(query)

    @app.route("/landings/<landing_id>", methods=["DELETE"])
    @typed()
    async def cancel(self, landing_id: str) -> LandingView:
        """Take a landing out of its queue. A turn that it began goes on."""
        return landing_view(await self._queue.cancel(landing_id))

    @app.route("/cost/landed", methods=["GET"])
    @typed()
    async def costs(self) -> LandedCosts:
        """Give the cost of a landed change, for each profile and model."""
        by_session = defaultdict[str, list[Landing]](list)
        for each in await self._queue.records.ended():
            by_session[each.session_id].append(each)
        spent = await self._ledger.of_sessions(list(by_session))
        groups = defaultdict[tuple[str, str], list[tuple[int, int]]](list)
        for session_id, own in by_session.items():
            works = {
                each.candidate.work for each in own if each.candidate and each.state == "landed"
            }
            cost = spent[session_id].cost if session_id in spent else 0
            groups[own[-1].profile_id, own[-1].model].append((len(works), cost))
        return LandedCosts(tuple(_cost_row(*key, groups[key]) for key in sorted(groups)))

    async def _changed(self, query: LandingsQuery) -> Landings:
        records = self._queue.records
        while True:
            version, found = records.version, await self._select(query)
            if found.revision != query.after_revision:
                return found
            if records.version == version:
                await records.changed.wait()

    async def _select(self, query: LandingsQuery) -> Landings:
        records = self._queue.records
        if query.landing_id:
            return _listed([await records.find(each) for each in query.landing_id])
        session = await self._registry.find(query.session_id) if query.session_id else None
        return _listed(await records.recent(session.id if session else None))


def _cost_row(profile_id: str, model: str, sessions: list[tuple[int, int]]) -> LandedCost:
    """Each session is how many changes it landed, and its cost."""
    landed, dollars = sum(count for count, _ in sessions), sum(c for _, c in sessions) / DOLLAR
    kept_out = sum(count == 0 for count, _ in sessions)
    return LandedCost(
        profile_id, model, landed, kept_out, dollars, dollars / landed if landed else None
    )
