"""Reading a profile's login on this machine, and having it renewed before it expires."""

import hashlib
import math
from collections import defaultdict

from attrs import Factory, define
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Refusal
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration, variables
from mjolnir.sessions.environments.jobs import Jobs

_log = Logger()

_FIRST_PAUSE_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 600


def digest_of(found: Json) -> str:
    """Of the login alone, among the files that `read_home` found."""
    return hashlib.sha256(repr(found["files"].get(found["login"])).encode()).hexdigest()[:16]


@define
class _Schedule:
    lock: DeferredLock = Factory(DeferredLock)
    expires_at: float | None = None
    due_at: float = math.inf
    pause: float = _FIRST_PAUSE_SECONDS


class LoginRenewer:
    """A refresh token works once, so a profile's readers take turns, and only the first renews."""

    def __init__(
        self, clock: IReactorTime, configuration: Configuration, jobs: Jobs, cache: str
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._jobs = jobs
        self._cache = cache
        self._schedules = defaultdict[str, _Schedule](_Schedule)

    def due_at(self, profile: Profile) -> float:
        return self._schedules[profile.id].due_at

    async def read(self, profile: Profile, *, login_only: bool = True) -> Json:
        """The result of `read_home`, after a renewal if one is due."""
        request = {
            "harness": profile.kind,
            "home": profile.home,
            "environment": variables(self._configuration.last_good, profile, None),
            "login_only": login_only,
            "cache": self._cache,
        }
        schedule = self._schedules[profile.id]
        async with schedule.lock:
            found = await self._read(profile, request)
            if schedule.due_at > self._clock.seconds():
                return found
            try:
                await self._jobs.run(None, "renew_login", request)
            except Refusal as error:
                _log.warn("The login of {id} was not renewed: {error}", id=profile.id, error=error)
            found = await self._read(profile, request)
            schedule.due_at = max(schedule.due_at, self._clock.seconds() + schedule.pause)
            schedule.pause = min(2 * schedule.pause, _LONGEST_PAUSE_SECONDS)
            return found

    async def _read(self, profile: Profile, request: Json) -> Json:
        found = await self._jobs.run(None, "read_home", request)
        schedule, renewal = self._schedules[profile.id], HARNESSES[profile.kind].renewal
        expires_at = found.get("expires_at")
        if renewal and expires_at != schedule.expires_at:
            schedule.expires_at, schedule.pause = expires_at, _FIRST_PAUSE_SECONDS
            schedule.due_at = math.inf if expires_at is None else expires_at - renewal.lead_seconds
        return found
