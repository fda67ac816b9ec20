"""What a request for a chart asks."""

from datetime import tzinfo
from typing import Literal, cast, get_args

from attrs import frozen

from mjolnir.ledger.history import timelines
from mjolnir.ledger.history.timelines import Granularity, Range, Timeline, Window
from mjolnir.model.errors import Invalid
from mjolnir.model.spend import Axis, Selection

Chart = Literal[
    "cost",
    "tokens",
    "co2",
    "models",
    "providers",
    "agents",
    "state",
    "yield",
    "dora",
    "autonomy_projects",
    "autonomy_duration",
]
Group = Literal["project", "branch", "provider", "model", "session", "token_type"]

# In the order of `Sums`.
TOKEN_TYPES = ("input", "output", "cache_read", "cache_creation")
_PINNED: dict[Chart, Group] = {
    "models": "model",
    "providers": "provider",
    "agents": "project",
    "state": "project",
}


@frozen
class ChartQuery:
    chart: Chart = "cost"
    group: Group = "project"
    range: Range = "day"
    start: int | None = None
    end: int | None = None
    granularity: Granularity = "24h"
    window: Window = "30d"
    scope: str | None = None
    project: str | None = None
    provider: str | None = None
    token_type: str | None = None
    filter_group: bool = False

    def __attrs_post_init__(self) -> None:
        if self.axis == "token_type" and self.chart != "tokens":
            raise Invalid("`group=token_type` requires `chart=tokens`")
        if self.chart == "dora" and not (self.project or "").strip():
            raise Invalid("`chart=dora` requires `project`")
        for name in set(_listed(self.token_type)) - set(TOKEN_TYPES):
            raise Invalid(f"`token_type` cannot be {name!r}; it takes {', '.join(TOKEN_TYPES)}")
        field, _, value = (self.scope or "").partition(":")
        if self.scope and not (field in get_args(Axis) and value):
            raise Invalid(f"`scope` must be FIELD:VALUE, for one of {', '.join(get_args(Axis))}")

    @property
    def axis(self) -> Group:
        return _PINNED.get(self.chart, self.group)

    @property
    def token_types(self) -> list[int]:
        """The places in `TOKEN_TYPES` of those that count."""
        wanted = (
            () if self.axis == "token_type" and not self.filter_group else _listed(self.token_type)
        )
        return [place for place, name in enumerate(TOKEN_TYPES) if name in (wanted or TOKEN_TYPES)]

    def selection(self, with_managed: bool) -> Selection:
        """The grouping axis is filtered only with `filter_group`. A scope always applies."""
        filters: dict[Axis, str | None] = {"project": self.project, "provider": self.provider}
        conditions = [
            (axis, values)
            for axis, text in filters.items()
            if (self.filter_group or axis != self.axis) and (values := _listed(text))
        ]
        if self.scope:
            field, _, value = self.scope.partition(":")
            conditions.append((cast(Axis, field), (value,)))
        return Selection(tuple(conditions), with_managed)

    def timeline(self, now: float, zone: tzinfo) -> Timeline:
        if self.chart == "state":
            return timelines.of_granularity(self.granularity, now, zone)
        if self.chart in ("autonomy_projects", "autonomy_duration"):
            return timelines.of_window(self.window, now, zone)
        if self.start is None and self.end is None:
            return timelines.of_range(self.range, now, zone)
        return timelines.between(self.start, self.end, zone)


def _listed(text: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, (text or "").split(","))))
