"""Codex's running totals as single responses, without the history that a fork copies."""

import os
import re
from collections.abc import Iterator
from glob import escape, glob
from typing import Any

from mjolnir.harnesses.codex_usage import COUNTERS, billed_model, separated
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.model.tokens import Tokens
from mjolnir.monitor import events
from mjolnir.monitor.adapters.compressed import open_lines
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import LineContext
from mjolnir.monitor.adapters.tail import LONGEST_LINE

ARCHIVE = "archived_sessions"

# The account's own bucket. Each of the others limits only a few models.
_MAIN_LIMIT = "codex"
# An id of version 7 opens with the time at which it was made.
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")
_COPYING_SECONDS = 1


def forked(origin: str, source: LineContext, at: float | None) -> None:
    """What follows may be copies of the lines of `origin`, under new times."""
    directory = os.path.dirname(source.transcript.path)
    name = f"rollout-*{escape(origin.replace(os.sep, ''))}.jsonl*"
    # Rollouts are filed by year, month and day, until they are archived.
    steps_up = "../sessions" if os.path.basename(directory) == ARCHIVE else "../../.."
    root = escape(os.path.normpath(os.path.join(directory, steps_up)))
    places = escape(directory), f"{root}/*/*/*", f"{os.path.dirname(root)}/{ARCHIVE}"
    found = next(filter(None, (glob(f"{place}/{name}") for place in places)), [])
    source.memory["copying"] = {"path": min(found, default=""), "offset": 0, "at": at}
    source.memory["is_fork"] = True


def turn_began(turn_id: str, source: LineContext) -> None:
    turn, session = _TIMED_ID.match(turn_id), _TIMED_ID.match(source.transcript.session_id)
    if turn and session and turn[0] >= session[0]:
        source.memory.pop("copying", None)


def counted(event: Fields, source: LineContext, at: float | None) -> Iterator[events.AgentEvent]:
    info = event.at("info")
    total, last = _counts(info.at("total_token_usage")), _counts(info.at("last_token_usage"))
    if info:
        size = info.count("last_token_usage", "total_tokens") or last[0] + last[2] or None
        window = info.whole("model_context_window")
        yield events.Described(context_tokens=size, context_window=window, at=at)
    if any(total) and _is_copy(total, source, at):
        source.memory["total"] = total
        return
    sent, cached, output, written = _growth(total, last, source.memory)
    if sent or cached or output:
        response = f"{source.transcript.session_id}:{source.line}"
        tokens = Tokens(*separated(sent, cached, output, written))
        yield events.Used(response, tokens, billed_model(source.memory) or None, at=at)
    limits = event.at("rate_limits")
    if limits and limits.text("limit_id") in ("", _MAIN_LIMIT) and "copying" not in source.memory:
        quota = _quota(limits, int(at or source.transcript.modified))
        if quota.windows or quota.credits:
            yield events.QuotaRead(quota, at=at)


def _counts(usage: Fields) -> list[int]:
    return [usage.count(name) for name in COUNTERS]


def _growth(total: list[int], last: list[int], memory: dict[str, Any]) -> list[int]:
    if not any(total):
        return total
    before = memory.get("total")
    if before is None:
        # A fork may inherit its parent's totals without the lines behind them.
        memory["total"] = total
        return last if memory.get("is_fork") and any(last) else total
    if total == last and total[0] < before[0]:
        # Codex has begun to count from zero again.
        before = [0] * len(COUNTERS)
    memory["total"] = [max(pair) for pair in zip(total, before, strict=True)]
    return [new - old for new, old in zip(memory["total"], before, strict=True)]


def _is_copy(total: list[int], source: LineContext, at: float | None) -> bool:
    copying = source.memory.get("copying")
    if copying is None:
        return False
    try:
        is_copy = total == source.memory.get("total") or _find_in_origin(total, copying)
    except OSError:
        # With the origin gone, all that marks a copy is that it was written as the fork began.
        is_copy = bool(at and copying["at"] and at < copying["at"] + _COPYING_SECONDS)
    if not is_copy:
        del source.memory["copying"]
    return is_copy


def _find_in_origin(total: list[int], copying: dict[str, Any]) -> bool:
    """Each search goes on from the last, so the origin is read once in all."""
    offset = copying["offset"]
    with open_lines(copying["path"], offset) as origin:
        while line := origin.readline(LONGEST_LINE):
            offset += len(line)
            if b'"total_token_usage"' not in line:
                continue
            if _counts(parse_json(line).at("payload", "info", "total_token_usage")) == total:
                copying["offset"] = offset
                return True
    return False


def _quota(limits: Fields, sampled_at: int) -> Quota:
    windows = []
    for window in (limits.at("primary"), limits.at("secondary")):
        if (used := window.number("used_percent")) is not None:
            wait = window.whole("resets_in_seconds")
            resets_at = window.whole("resets_at") if wait is None else sampled_at + wait
            windows.append(QuotaWindow(used, window.count("window_minutes"), resets_at))
    credits = {
        name: value.get()
        for name, value in limits.items("credits")
        if isinstance(value.get(), bool | str) or value.number() is not None
    }
    return Quota(
        tuple(windows),
        sampled_at,
        limits.text("plan_type") or None,
        credits or None,
        limits.text("rate_limit_reached_type") or None,
    )
