"""The ledger's values, in Unix milliseconds and billionths of a dollar."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from attrs import Factory, frozen

from mjolnir.model.tokens import Tokens

DOLLAR = 10**9
QUARTER = 900_000
UNKNOWN = "unknown"
# The agent of the accounts that hold managed turns.
MANAGED = "mjolnir"
# Past these a figure is corrupt, and sums of such figures would overflow.
MOST_TOKENS = 10**10
MOST_COST = 10**6 * DOLLAR

Axis = Literal["project", "branch", "provider", "model", "session"]
# From the first moment up to, and without, the last.
Period = tuple[int, int]
# Its id, its time, the five counts of `Tokens`, and the agent's own cost or zero. There are
# hundreds of thousands, and they cross a pipe as JSON.
Response = tuple[str, int, int, int, int, int, int, int]


class Account(NamedTuple):
    agent: str
    conversation: str
    parent: str | None
    directory: str
    project: str
    branch: str
    model: str


Posting = tuple[Account, Sequence[Response]]


@frozen
class TurnReport:
    """What a managed turn is said to have consumed."""

    model: str
    tokens: Tokens
    cost: int | None = None
    # Of the whole conversation so far, from an agent whose counts leave requests out.
    running_cost: int | None = None
    # The parts of `tokens`, if they were read from a transcript.
    by_model: Mapping[str, Tokens] = Factory(dict)


class ReportedTurn(NamedTuple):
    """A turn that may still be running. `ended` is then the time of the report."""

    ordinal: int
    began: int
    ended: int
    report: TurnReport | None


class Sums(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    input_cost: int = 0
    output_cost: int = 0
    cache_read_cost: int = 0
    cache_write_cost: int = 0
    unpriced_tokens: int = 0
    """Those of `tokens` that are in no cost."""

    @classmethod
    def of(cls, parts: Iterable["Sums"]) -> "Sums":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self[0:4]

    @property
    def costs(self) -> tuple[int, int, int, int]:
        return self[4:8]

    @property
    def tokens(self) -> int:
        return sum(self.counts)

    @property
    def cost(self) -> int:
        return sum(self.costs)


@frozen
class Selection:
    """Spend must meet every condition, by having any one of its values."""

    conditions: tuple[tuple[Axis, tuple[str, ...]], ...] = ()
    with_managed: bool = True
    workspace_id: str | None = None

    @property
    def needs_sessions(self) -> bool:
        return self.workspace_id is not None or any(a == "session" for a, _ in self.conditions)


class Cell(NamedTuple):
    period: int
    """Its place among those asked for."""
    labels: tuple[str, ...]
    sums: Sums
