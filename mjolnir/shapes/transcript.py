"""Pages of a session's conversation, and of its turns' usage."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.transcript import Item, Role
from mjolnir.model.usage import Coverage, ProviderCost, Total
from mjolnir.shapes import validators
from mjolnir.shapes.sessions import TurnView

_LARGEST_PAGE = 1000


@frozen
class PageQuery:
    after_seq: int = field(default=0, validator=validators.not_negative)
    limit: int = field(default=200, validator=validators.not_negative)

    @property
    def size(self) -> int:
        return min(max(self.limit, 1), _LARGEST_PAGE)


@frozen
class TranscriptQuery(PageQuery):
    role: tuple[Role, ...] = ()
    finished_only: bool = False

    def __attrs_post_init__(self) -> None:
        if self.finished_only and set(self.role) - {"agent"}:
            raise Invalid("`finished_only` gives only agent messages, so it takes no other role")


@frozen
class HistoryQuery:
    before_position: int | None = field(default=None, validator=validators.not_negative)
    before_id: str | None = None

    @property
    def before(self) -> tuple[int, str] | None:
        if self.before_position is not None and self.before_id is not None:
            return self.before_position, self.before_id
        if self.before_position is None and self.before_id is None:
            return None
        raise Invalid("`before_position` and `before_id` go together")


@frozen
class HistoryCursor:
    position: int
    stable_id: str


@frozen
class History:
    """For the page before, pass `before` as `before_position` and `before_id`."""

    items: tuple[Item, ...]
    before: HistoryCursor | None
    frontier: int


@frozen
class LiveQuery:
    after_seq: int | None = field(default=None, validator=validators.not_negative)


@frozen
class Execution:
    state: Literal["idle", "running", "closing", "closed"]
    started_at_ms: int | None = None


@frozen
class Transcript:
    session_id: str
    latest_seq: int
    next_after_seq: int
    execution: Execution
    items: tuple[Item, ...]


@frozen
class UsagePage:
    session_id: str
    turns: tuple[TurnView, ...]
    next_after_seq: int
    latest_seq: int
    totals: dict[str, Total]
    coverage: Coverage
    provider_session_cost: ProviderCost | None = None
