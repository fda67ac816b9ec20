"""Syncing a session with its base branch, and landing its work there."""

from attrs import field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.landing import LandingState
from mjolnir.shapes import validators
from mjolnir.shapes.work import shell_command

_MOST_SESSIONS = 200
_MOST_ROUNDS = 20


@frozen
class SyncRequest:
    """`branch` is by default the one that the session began on."""

    branch: str | None = None


@frozen
class Synced:
    """`commits` is how many were new. The turn `turn_id` settles the `conflicts`."""

    branch: str
    commit: str | None
    commits: int
    conflicts: tuple[str, ...]
    turn_id: int | None


@frozen
class LandRequest:
    """`check` is by default the project's trusted one, and `timeout_secs` is for each run of it.

    `rounds` is how often a change may go back to its agent. Repeating the request with the same
    `command_id` gives the same landings again.
    """

    session_ids: tuple[str, ...]
    check: str | None = field(default=None, validator=shell_command)
    branch: str | None = None
    squash: bool = False
    push: bool = False
    rounds: int = field(default=3, validator=validators.not_negative)
    timeout_secs: int = field(default=1800, validator=validators.wait_seconds)
    command_id: str | None = field(default=None, validator=validators.command_id)

    def __attrs_post_init__(self) -> None:
        if not 0 < len(self.session_ids) <= _MOST_SESSIONS:
            raise Invalid(f"`session_ids` must name from 1 to {_MOST_SESSIONS} sessions")
        if self.rounds > _MOST_ROUNDS:
            raise Invalid(f"`rounds` can be at most {_MOST_ROUNDS}")


@frozen
class LandingView:
    """`reason` says why it waits, went back or was kept out, or why it landed and was not pushed.

    `output` is the end of what its check printed. `commit` is set once it is on the branch.
    """

    landing_id: str
    session_id: str
    repository: str
    branch: str
    state: LandingState
    check: str
    rounds: int
    max_rounds: int
    created_at_ms: int
    reason: str | None = None
    output: str | None = None
    commit: str | None = None
    ended_at_ms: int | None = None


@frozen
class Landings:
    """`revision` changes whenever one of them does."""

    landings: tuple[LandingView, ...]
    revision: int


@frozen
class LandingsQuery:
    landing_id: tuple[str, ...] = ()
    session_id: str | None = None
    after_revision: int | None = None


@frozen
class LandedCost:
    """`cost_usd` is of every session that was queued, whether or not it landed."""

    profile_id: str
    model: str
    landed: int
    kept_out: int
    cost_usd: float
    cost_per_landed_usd: float | None


@frozen
class LandedCosts:
    rows: tuple[LandedCost, ...]
