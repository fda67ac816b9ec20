"""Routes that open a session's pull request, and say how it stands."""

from contextlib import suppress

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.forges.pull_requests import PullRequests
from mjolnir.model.errors import NotFound
from mjolnir.model.pull_request import PullRequest
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.pull_requests import (
    PullRequestList,
    PullRequestsQuery,
    PullRequestView,
    PullRequestWanted,
)
from mjolnir.web.handlers import typed

_WAIT_SECONDS = 20


@frozen
class PullRequestsResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _pulls: PullRequests

    @app.route("/sessions/<session_id>/pull-request", methods=["POST"])
    @typed(status=202)
    async def open(self, session_id: str, body: PullRequestWanted) -> PullRequestView:
        """Push the session's work, open or update its one pull request, and follow that."""
        return _view(await self._pulls.open(await self._registry.find(session_id), body))

    @app.route("/sessions/<session_id>/pull-request", methods=["DELETE"])
    @typed()
    async def cancel(self, session_id: str) -> PullRequestView:
        """Stop following the session's pull request, which stays open on the forge."""
        if (pull := await self._pulls.cancel(await self._registry.find(session_id))) is None:
            raise NotFound("this session has no pull request")
        return _view(pull)

    @app.route("/pull-requests", methods=["GET"])
    @typed()
    async def pull_requests(self, query: PullRequestsQuery) -> PullRequestList:
        """List a session's pull requests, or else those that are followed and the last 50 to end.

        With `after_revision`, it waits up to 20 seconds for the revision to be another.
        """
        with suppress(TimeoutError):
            return await within(_WAIT_SECONDS, self._clock, self._changed(query))
        return await self._select(query)

    async def _changed(self, query: PullRequestsQuery) -> PullRequestList:
        records = self._pulls.records
        while True:
            version, found = records.version, await self._select(query)
            if found.revision != query.after_revision:
                return found
            if records.version == version:
                await records.changed.wait()

    async def _select(self, query: PullRequestsQuery) -> PullRequestList:
        session = await self._registry.find(query.session_id) if query.session_id else None
        pulls = await self._pulls.records.recent(session.id if session else None)
        return PullRequestList(tuple(map(_view, pulls)), sum(each.revision + 1 for each in pulls))


def _view(pull: PullRequest) -> PullRequestView:
    return PullRequestView(
        pull_request_id=pull.id,
        session_id=pull.session_id,
        repository_url=pull.repository_url,
        branch=pull.branch,
        base=pull.base,
        state=pull.state,
        merge=pull.merge,
        rounds=pull.rounds,
        max_rounds=pull.max_rounds,
        created_at_ms=pull.created_at_ms,
        number=pull.number,
        url=pull.url,
        reason=pull.reason,
        outage=pull.outage,
        commit=pull.pushed.work if pull.pushed else None,
        merge_commit=pull.merge_commit,
        ended_at_ms=pull.ended_at_ms,
    )
