"""Usage, questions and background tasks, as a worker reports them.

The worker has already cleaned these values of all that an agent may send, so the daemon passes
them on unread. The classes say what they hold, and the tests hold real replies to that.
"""

from typing import Literal

from attrs import frozen


@frozen
class ModelUsage:
    """Input includes the cache, and output includes reasoning. An unreported count is absent."""

    scope: Literal["turn", "last_request", "unspecified"]
    total_tokens: int
    input_tokens: int
    output_tokens: int
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


@frozen
class TurnCost:
    """A dollar is 10^10 ticks, and `usd` is the same amount as an exact decimal."""

    usd_ticks: int
    usd: str
    is_partial: bool


@frozen
class ProviderDetails:
    """`model_usage` divides the turn's counts by model, so it is not added to them."""

    model_calls: int | None = None
    api_duration_ms: int | None = None
    elapsed_ms: int | None = None
    cost: TurnCost | None = None
    model_usage: dict[str, ModelUsage] | None = None


@frozen
class Usage(ModelUsage):
    provider_details: ProviderDetails | None = None


@frozen
class FieldOption:
    """`kind` says what a permission's option does, such as `allow_once` or `reject_once`."""

    value: str
    title: str
    description: str | None = None
    preview: str | None = None
    kind: str | None = None


@frozen
class ElicitationField:
    """A select is answered with its options' `value`s. Each limit goes with its own `kind`."""

    id: str
    title: str
    kind: Literal["text", "single_select", "multi_select", "boolean", "integer", "number"]
    required: bool
    secret: bool
    description: str | None = None
    default: object = None
    options: tuple[FieldOption, ...] | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    format: str | None = None
    min_items: int | None = None
    max_items: int | None = None
    minimum: float | None = None
    maximum: float | None = None
    custom_answer_for: str | None = None
    custom_answer_option: str | None = None


@frozen
class ToolPermission:
    """With `skip`, declining rejects this one call and the turn goes on."""

    skip: bool
    tool_call_id: str | None = None


@frozen
class Elicitation:
    id: str
    message: str
    fields: tuple[ElicitationField, ...]
    title: str | None = None
    description: str | None = None
    tool_permission: ToolPermission | None = None


@frozen
class BackgroundTask:
    id: str
    command: str
    started_at_ms: int
    can_stop: bool
