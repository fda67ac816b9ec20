"""The model responses that a Claude Code transcript pays for, for the worker and the monitor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mjolnir.harnesses.loose_json import items_at, object_at, text_at
from mjolnir.harnesses.model_names import at_tier
from mjolnir.harnesses.storage import Counts, PaidResponse

_LOCAL_MODEL = "<synthetic>"
_ANSWERS_REMEMBERED = 8
_LARGEST_COUNT = 10**14


def model_of(record: object) -> str:
    model = text_at(record, "message", "model") or ""
    return "" if model == _LOCAL_MODEL else model


def responses_in(record: object, memory: dict[str, Any]) -> list[PaidResponse]:
    """The reply comes first, and then any advisors. A record with no id gives an empty one."""
    kind = text_at(record, "type")
    if kind == "user" and "answers" in memory:
        blocks = items_at(record, "message", "content")
        if not any(text_at(block, "type") == "tool_result" for block in blocks):
            memory.pop("answers", None)
    if kind != "assistant":
        return []
    usage = object_at(record, "message", "usage")
    counts = _counts(usage)
    if not any(counts):
        return []
    name = text_at(record, "requestId") or _name_without_request(record, counts, memory)
    tier = "fast" if usage.get("speed") == "fast" else usage.get("service_tier")
    reply = PaidResponse(name, at_tier(model_of(record), tier), counts)
    return [reply, *_advisors(name, record, usage)] if usage.get("iterations") else [reply]


def _advisors(name: str, record: object, usage: object) -> Iterator[PaidResponse]:
    """The reply's own counts leave these out, since another model did the work."""
    steps = items_at(usage, "iterations")
    advisors = (step for step in steps if text_at(step, "type") == "advisor_message")
    for number, step in enumerate(advisors):
        model = text_at(step, "model") or model_of(record)
        yield PaidResponse(name and f"{name}/advisor-{number}", model, _counts(object_at(step)))


def _name_without_request(record: object, counts: Counts, memory: dict[str, Any]) -> str:
    """A gateway may give all its answers one id, so each is named for its first line too.

    A copy in a fork has that same first line.
    """
    message_id = text_at(record, "message", "id")
    if message_id is None:
        return text_at(record, "uuid") or ""
    answers = memory.setdefault("answers", {})
    name, before, had_stopped = answers.pop(message_id, ("", counts, False))
    prompts = {sum(each) - each[1] for each in (before, counts)} - {0}
    stem = f"{message_id}#{text_at(record, 'timestamp')}:"
    is_later = had_stopped and tuple(before) != counts and not (prompts and name.startswith(stem))
    if not name or len(prompts) > 1 or is_later:
        name = f"{stem}{sum(counts)}"
    answers[message_id] = name, counts, bool(text_at(record, "message", "stop_reason"))
    if len(answers) > _ANSWERS_REMEMBERED:
        del answers[next(iter(answers))]
    return str(name)


def _counts(usage: dict[str, object]) -> Counts:
    written = object_at(usage, "cache_creation")
    for_an_hour = _count(written.get("ephemeral_1h_input_tokens"))
    for_minutes = max(
        _count(written.get("ephemeral_5m_input_tokens")),
        _count(usage.get("cache_creation_input_tokens")) - for_an_hour,
    )
    given, output = _count(usage.get("input_tokens")), _count(usage.get("output_tokens"))
    return given, output, _count(usage.get("cache_read_input_tokens")), for_minutes, for_an_hour


def _count(value: object) -> int:
    """A gateway may have put it in quotes."""
    if type(value) is int:
        return value if 0 <= value < _LARGEST_COUNT else 0
    if type(value) is str and value.isdecimal() and len(value) < 15:
        return int(value)
    return int(value) if type(value) is float and 1 <= value < _LARGEST_COUNT else 0
