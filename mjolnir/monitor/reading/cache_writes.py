"""Whether a session writes far more to the prompt cache than others in its project do."""

import re
from collections.abc import Sequence
from statistics import median, quantiles

from attrs import frozen

BASELINE_SECONDS = 14 * 24 * 3600
FEWEST_TURNS = 3
_THRESHOLD = 1.4
_VERSION_JUMP = 10_000


@frozen
class CacheProfile:
    """What a session adds to its project's baseline."""

    tokens_per_turn: float
    agent_version: str | None = None


@frozen
class Bloat:
    percent: int
    tooltip: str
    explanation: str


def bloat_of(turns: Sequence[int], peers: Sequence[CacheProfile]) -> Bloat | None:
    means = [peer.tokens_per_turn for peer in peers if peer.tokens_per_turn]
    if len(turns) < FEWEST_TURNS or not means:
        return None
    baseline = quantiles(means, method="inclusive")[0] if len(means) > 1 else means[0]
    usual = median(turns)
    if usual <= baseline * _THRESHOLD:
        return None
    percent = round((usual / baseline - 1) * 100)
    return Bloat(
        percent,
        _blame(peers) or f"Cache writes are {percent}% above this project's usual",
        f"This session writes about {usual:,.0f} tokens to the prompt cache in a turn, where others"
        f" in this project write about {baseline:,.0f}. Writing costs more than reading, so"
        " something that keeps changing the start of the prompt may be raising the bill.",
    )


def _blame(peers: Sequence[CacheProfile]) -> str | None:
    by_version: dict[str, list[float]] = {}
    for peer in peers:
        if peer.agent_version:
            by_version.setdefault(peer.agent_version, []).append(peer.tokens_per_turn)
    if len(by_version) < 2:
        return None
    *_, previous, newest = sorted(by_version, key=_release_order)
    jump = median(by_version[newest]) - median(by_version[previous])
    if jump <= _VERSION_JUMP:
        return None
    return f"Version {newest} writes {jump:,.0f} more cache tokens a turn than {previous}"


def _release_order(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)]
