"""GET /sessions/{id}/usage"""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.transcript import PageQuery
from mjolnir.api.control.views import TurnView
from mjolnir.model.usage import Coverage, ProviderCost, Total
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class UsagePage:
    session_id: str
    turns: tuple[TurnView, ...]
    next_after_seq: int
    latest_seq: int
    totals: dict[str, Total]
    coverage: Coverage
    provider_session_cost: ProviderCost | None = None


@frozen
class UsageResource:
    app = Klein()

    _registry: Registry
    _transcripts: Transcripts

    @app.route("/sessions/<session_id>/usage", methods=["GET"])
    @typed()
    async def usage(self, session_id: str, query: PageQuery) -> UsagePage:
        """Read what each turn consumed. The totals and coverage are of the whole session."""
        session = await self._registry.find(session_id)
        turns, summary = await self._transcripts.usage(session, query.after_seq, query.size)
        return UsagePage(
            session_id=session.id,
            turns=tuple(map(TurnView.of, turns)),
            next_after_seq=turns[-1].completed_ordinal if turns else query.after_seq,
            latest_seq=summary.latest_seq,
            totals=summary.totals,
            coverage=summary.coverage,
            provider_session_cost=summary.provider_session_cost,
        )
