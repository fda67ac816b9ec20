"""`GET /metrics`, for Prometheus. No label holds a title, a path or an id."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from sqlite3 import Row
from typing import Any, Literal, get_args

from attrs import frozen
from klein import Klein

import mjolnir
from mjolnir.concurrency import InThread
from mjolnir.ledger.service import Ledger
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.monitor.session_table import SessionTable
from mjolnir.protocol.outcomes import OutcomeKind
from mjolnir.sessions.conversation.turn_counts import TurnCounts
from mjolnir.sessions.registry import Registry
from mjolnir.store import sessions
from mjolnir.store.database import Database
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Content

_TEXT = "text/plain; version=0.0.4; charset=utf-8"

_OF_LIVE_SESSIONS: dict[str, tuple[str, Callable[[Snapshot], object]]] = {
    "turns_running": ("Turns under way.", lambda it: it.conversation.state.turn),
    "sessions_asking": ("Sessions with an open question.", lambda it: it.pending_elicitations),
    "sessions_stalled": (
        "Sessions held by a quota, a budget or a login.",
        lambda it: it.stalled_by,
    ),
    "workers_unreachable": ("Live sessions with no link.", lambda it: not it.is_attached),
    "checkpoints_failing": ("Sessions whose checkpoint failed.", lambda it: it.checkpoint_error),
}


@frozen
class _Series:
    name: str
    about: str
    labels: tuple[str, ...]
    values: Mapping[Any, float]
    """By a tuple of the labels' values."""
    kind: Literal["gauge", "counter"] = "gauge"


@frozen
class MetricsResource:
    app = Klein()

    _in_thread: InThread
    _database: Database
    _registry: Registry
    _turn_counts: TurnCounts
    _session_table: SessionTable
    _ledger: Ledger

    @app.route("/metrics", methods=["GET"])
    @typed()
    async def metrics(self) -> Content:
        await self._ledger.settle()
        phases = await self._database.read(sessions.sessions_by_phase)
        spend = await self._database.read(sessions.spend_by_model)
        placed = map(
            self._registry.loaded, await self._database.read(sessions.ids_with_environments)
        )
        live = [each.snapshot for each in placed if each and each.record.phase.is_live]
        series = [*self._of_daemon(phases), *_of_live(live), *_of_spend(spend)]
        return Content(await self._in_thread(_exposition, series), _TEXT)

    def _of_daemon(self, phases: Mapping[str, int]) -> Iterator[_Series]:
        yield _Series("build_info", "The version.", ("version",), {(mjolnir.__version__,): 1})
        by_phase = {(each.value,): phases.get(each, 0) for each in Phase}
        yield _Series("sessions", "Managed sessions.", ("phase",), by_phase)
        ended = {(kind,): self._turn_counts.outcomes[kind] for kind in get_args(OutcomeKind)}
        yield _Series("turns", "Turns ended.", ("outcome",), ended, "counter")
        faults = {(reason,): count for reason, count in self._turn_counts.faults.items()}
        yield _Series("session_faults", "Faults of sessions.", ("reason",), faults, "counter")
        watched = (each for each in self._session_table.sessions.values() if not each.managed)
        by_state = Counter((each.adapter, each.state) for each in watched)
        yield _Series("watched_sessions", "Sessions started by hand.", ("agent", "state"), by_state)


def _of_live(live: Sequence[Snapshot]) -> Iterator[_Series]:
    for name, (about, applies) in _OF_LIVE_SESSIONS.items():
        yield _Series(name, about, (), {(): sum(bool(applies(each)) for each in live)})
    queued = sum(len(each.conversation.state.queue) for each in live)
    yield _Series("prompts_queued", "Prompts waiting for their turn.", (), {(): queued})


def _of_spend(rows: Sequence[Row]) -> Iterator[_Series]:
    """Gauges, since a change of prices can lower the whole ledger."""
    cost = {(row["model"],): row["cost"] / 1e9 for row in rows}
    yield _Series("cost_dollars", "All spend in the ledger.", ("model",), cost)
    tokens = {(row["model"], kind): row[kind] for row in rows for kind in sessions.TOKEN_KINDS}
    yield _Series("tokens", "All tokens in the ledger.", ("model", "kind"), tokens)
    unpriced = {(row["model"],): row["unpriced_tokens"] for row in rows}
    yield _Series("unpriced_tokens", "Tokens that the cost leaves out.", ("model",), unpriced)


def _exposition(series: Sequence[_Series]) -> bytes:
    """This blocks: the library is imported at the first scrape."""
    from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

    class Scrape:
        def collect(self) -> Iterator[Metric]:
            for each in series:
                kind = CounterMetricFamily if each.kind == "counter" else GaugeMetricFamily
                family = kind(f"mjolnir_{each.name}", each.about, labels=each.labels)
                for labels, value in each.values.items():
                    family.add_metric(labels, value)
                yield family

    registry = CollectorRegistry()
    registry.register(Scrape())
    ProcessCollector(registry=registry)
    return generate_latest(registry)
