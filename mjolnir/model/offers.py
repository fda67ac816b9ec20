"""The models and efforts that an agent offers, and choosing a profile for one. Pure."""

from collections.abc import Sequence

from attrs import evolve, frozen

from mjolnir.model import codec
from mjolnir.protocol import Json

_LISTED_CHOICES = 40


@frozen
class Choice:
    value: str
    name: str
    description: str | None = None


@frozen
class Setting:
    key: str
    label: str
    current: str | None
    choices: tuple[Choice, ...]


@frozen
class Offer:
    """`efforts` are those of `model`."""

    model: str | None
    models: tuple[Choice, ...]
    efforts: tuple[Choice, ...]
    observed_at: int

    @classmethod
    def of(cls, options: Sequence[Json], observed_at: int) -> "Offer":
        settings = {each.key: each for each in settings_of(options)}
        model, effort = settings.get("model"), settings.get("effort")
        return cls(
            model=model.current if model else None,
            models=model.choices if model else (),
            efforts=effort.choices if effort else (),
            observed_at=observed_at,
        )

    def limited_to(self, allowed: Sequence[str], always: str | None) -> "Offer":
        if not allowed:
            return self
        kept = (each for each in self.models if each.value in allowed or each.value == always)
        return evolve(self, models=tuple(kept))


def settings_of(options: Sequence[Json]) -> tuple[Setting, ...]:
    return tuple(codec.from_json(option, Setting) for option in options)


def not_offered(what: str, value: str | None, choices: Sequence[Choice]) -> str | None:
    """Why this value cannot be chosen, with those that can."""
    values = [choice.value for choice in choices]
    if value is None or value in values:
        return None
    more = len(values) - _LISTED_CHOICES
    listed = ", ".join(values[:_LISTED_CHOICES]) + (f" and {more} more" if more > 0 else "")
    return f"no {what} {value!r} is offered ({f'available: {listed}' if values else 'none is'})"


@frozen
class RemainingQuota:
    remaining: float  # From 0 to 1.
    resets_in_seconds: float
    length_seconds: float


@frozen
class Candidate:
    profile_id: str
    is_usage_priced: bool
    # Empty while nothing is known.
    windows: Sequence[RemainingQuota] = ()

    @property
    def headroom(self) -> float:
        """Quota left against time left, in the tightest window. 1 is on pace, as is unknown."""
        paces = (
            window.remaining * window.length_seconds / max(window.resets_in_seconds, 1)
            for window in self.windows
            if window.resets_in_seconds > 0
        )
        return min(paces, default=1.0)


def best_profile(candidates: Sequence[Candidate], default_id: str | None) -> str:
    """A subscription with quota is paid for already, so it comes before an API key."""

    def rank(candidate: Candidate) -> tuple[int, float, bool]:
        tier = 1 if candidate.is_usage_priced else 0 if candidate.headroom > 0 else 2
        return tier, -candidate.headroom, candidate.profile_id != default_id

    return min(candidates, key=rank).profile_id
