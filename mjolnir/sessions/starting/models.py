"""Checking a choice of model and effort, and finding the profile to run it on."""

from collections.abc import Callable, Sequence

from attrs import Factory, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import uninterrupted
from mjolnir.config import Config, Profile
from mjolnir.model.errors import Invalid, Refusal, Unavailable
from mjolnir.model.offers import Candidate, Offer, RemainingQuota, best_profile, not_offered
from mjolnir.sessions.configuration import variables
from mjolnir.sessions.starting.model_discovery import ModelDiscovery

# A profile's quota windows, or none while nothing is known of them.
QuotaReader = Callable[[Profile], Sequence[RemainingQuota]]

_SILENT_SECONDS = 600


@frozen
class Models:
    _clock: IReactorTime
    _discovery: ModelDiscovery
    _quota: QuotaReader
    # When each profile last could not be asked. Every choice would otherwise wait for it again.
    _silent_at: dict[str, float] = Factory(dict)

    async def offer(
        self, config: Config, profile: Profile, model: str | None, *, unrestricted: bool
    ) -> Offer:
        allowed = () if unrestricted else profile.models
        return await self._refreshing(config, profile, allowed, model, None)

    async def check(
        self, config: Config, profile: Profile, model: str | None, effort: str | None
    ) -> None:
        if model is not None or effort is not None:
            await self._refreshing(config, profile, profile.models, model, effort)

    async def choose_profile(
        self, config: Config, model: str, effort: str | None, default_id: str | None = None
    ) -> str:
        """Among the profiles that offer exactly this."""
        profiles = [p for p in config.profiles.values() if p.enabled and p.kind != "shell"]
        asked_at = self._clock.seconds()
        for since in (0, asked_at):
            asking = (self._problem(config, each, model, effort, since) for each in profiles)
            # All are started before any is awaited, since a probe can take minutes.
            errors = [await each for each in [uninterrupted(each) for each in asking]]
            if offering := [
                each for each, error in zip(profiles, errors, strict=True) if not error
            ]:
                return best_profile(
                    [self._candidate(config, each) for each in offering], default_id
                )
        reasons = "; ".join(map(str, errors)) or "no agent's profile is enabled"
        nobody_answered = errors and all(isinstance(error, Unavailable) for error in errors)
        raise (Unavailable if nobody_answered else Invalid)(f"no profile can run this: {reasons}")

    async def _problem(
        self, config: Config, profile: Profile, model: str, effort: str | None, since: float
    ) -> Refusal | None:
        silent_at = self._silent_at.get(profile.id)
        if not since and silent_at and self._clock.seconds() < silent_at + _SILENT_SECONDS:
            return Unavailable(f"the profile {profile.id!r} did not answer a moment ago")
        self._silent_at.pop(profile.id, None)
        try:
            await self._checked(config, profile, profile.models, model, effort, since)
        except Refusal as refusal:
            if isinstance(refusal, Unavailable):
                self._silent_at[profile.id] = self._clock.seconds()
            return refusal
        return None

    async def _refreshing(
        self,
        config: Config,
        profile: Profile,
        allowed: Sequence[str],
        model: str | None,
        effort: str | None,
    ) -> Offer:
        """Nothing is refused on the word of the cache alone."""
        asked_at = self._clock.seconds()
        try:
            return await self._checked(config, profile, allowed, model, effort, 0)
        except Invalid:
            return await self._checked(config, profile, allowed, model, effort, asked_at)

    async def _checked(
        self,
        config: Config,
        profile: Profile,
        allowed: Sequence[str],
        model: str | None,
        effort: str | None,
        since: float,
    ) -> Offer:
        usual = await self._discovery.offer(config, profile, since=since)
        offer = usual.limited_to(allowed, always=usual.model)
        problem = not_offered("model", model, offer.models)
        if problem is None and model not in (None, usual.model):
            offer = await self._discovery.offer(config, profile, model, since=since)
            offer = offer.limited_to(allowed, always=usual.model)
        if problem := problem or not_offered("effort", effort, offer.efforts):
            raise Invalid(f"in the profile {profile.id!r}, {problem}")
        return offer

    def _candidate(self, config: Config, profile: Profile) -> Candidate:
        has_key = any(name.endswith("_API_KEY") for name in variables(config, profile, None))
        return Candidate(profile.id, has_key, self._quota(profile))
