"""Turning a managed turn's usage into a report for the ledger. Pure."""

import os
from collections.abc import Mapping, Sequence

from mjolnir.model.conversation import Conversation
from mjolnir.model.session import SessionRecord
from mjolnir.model.spend import DOLLAR, MOST_COST, MOST_TOKENS, UNKNOWN, TurnReport
from mjolnir.model.tokens import Tokens
from mjolnir.model.turns import Turn
from mjolnir.model.usage import ProviderCost
from mjolnir.protocol import Json

_TICKS_PER_NANODOLLAR = 10


def native_key(record: SessionRecord, native_id: str) -> str:
    """As much of an agent's id for a conversation as its transcript's name holds."""
    return native_id[:8] if record.harness_kind == "gemini" else native_id


def project_of(record: SessionRecord) -> tuple[str, str]:
    """Its name, and its directory if that is on this machine."""
    project = record.project
    primary = (each.source for each in project.repositories if each.primary)
    source = next(primary, project.in_place or "").rstrip("/")
    name = os.path.basename(source.removesuffix("/.git")).removesuffix(".git")
    is_here = project.machine_id is None and os.path.isabs(source)
    return name or record.bundle_id, source if is_here else ""


def report_so_far(models: Mapping[str, Sequence[int]]) -> TurnReport | None:
    """From a `spent` record."""
    by_model = {model or UNKNOWN: Tokens(*counts) for model, counts in models.items()}
    tokens = Tokens(*map(sum, zip(*models.values(), strict=True)))
    if not 0 < tokens.total <= MOST_TOKENS:
        return None
    busiest = max(by_model, key=lambda model: by_model[model].total)
    return TurnReport(busiest, tokens, by_model=by_model)


def report_of_cost(figure: ProviderCost, conversation: Conversation) -> TurnReport | None:
    """From the cost of the whole conversation, which some agents give during a turn."""
    cost = _plausible(figure.amount * DOLLAR) if figure.currency == "USD" else None
    return TurnReport(_model({}, conversation), Tokens(), running_cost=cost) if cost else None


def report_of(turn: Turn, conversation: Conversation) -> TurnReport | None:
    usage = turn.usage
    if not (turn.is_metered and usage) or usage.get("total_tokens", 0) > MOST_TOKENS:
        return None
    details = usage.get("provider_details", {})
    read, written = usage.get("cached_read_tokens", 0), usage.get("cached_write_tokens", 0)
    given = max(usage.get("input_tokens", 0) - read - written, 0)
    cost = details.get("cost")
    is_whole = cost and not cost["is_partial"]
    return TurnReport(
        _model(details, conversation),
        Tokens(given, usage.get("output_tokens", 0), read, written),
        _plausible(cost["usd_ticks"] / _TICKS_PER_NANODOLLAR) if is_whole else None,
        None if usage["scope"] == "turn" else _running_cost(turn, conversation),
    )


def model_of(conversation: Conversation) -> str:
    """The one that did most of the last turn's work."""
    usage = conversation.last_turn and conversation.last_turn.usage
    return _model((usage or {}).get("provider_details", {}), conversation)


def _model(details: Json, conversation: Conversation) -> str:
    """The one that did most of the work. What was chosen may be an alias, such as `default`."""
    if rows := details.get("model_usage"):
        return str(max(rows, key=lambda model: rows[model]["total_tokens"]))
    chosen = (each["current"] for each in conversation.state.options if each["key"] == "model")
    return next(chosen, None) or UNKNOWN


def _running_cost(turn: Turn, conversation: Conversation) -> int | None:
    figure = conversation.usage.provider_session_cost
    if figure is None or figure.currency != "USD" or figure.observed_at_ms > turn.completed_at_ms:
        return None
    return _plausible(figure.amount * DOLLAR)


def _plausible(cost: float) -> int | None:
    return round(cost) if 0 < cost <= MOST_COST else None
