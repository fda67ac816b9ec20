"""From a session's events to its state and metrics. Everything here is pure.

reading = fold(load(stored) or Reading(), batch.events, transcript.modified, prices)
state = state_of(reading, now, surroundings)
metrics = metrics_of(reading, now, prices, surroundings)
look_again_at = next_change(reading, now, surroundings)
stored = dump(reading)
"""

from mjolnir.monitor.reading.autonomy import Autonomy, Span
from mjolnir.monitor.reading.cache_writes import BASELINE_SECONDS, CacheProfile
from mjolnir.monitor.reading.folding import fold
from mjolnir.monitor.reading.metrics import metrics_of
from mjolnir.monitor.reading.rules import Surroundings, next_change, state_of
from mjolnir.monitor.reading.state import Reading, dump, load

__all__ = [
    "BASELINE_SECONDS",
    "Autonomy",
    "CacheProfile",
    "Reading",
    "Span",
    "Surroundings",
    "dump",
    "fold",
    "load",
    "metrics_of",
    "next_change",
    "state_of",
]
