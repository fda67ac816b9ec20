"""Staging an agent's login and settings elsewhere, and keeping every session's login current."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from attrs import Factory, define
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, within
from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Environment
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.login_renewal import LoginRenewer, digest_of
from mjolnir.sessions.session import Session
from mjolnir.targets.sandbox.providers import without_credentials
from mjolnir.targets.site import TargetSite

_log = Logger()

_SYNC_SECONDS = 60
_HELD_SECONDS = 5


def staged_home(environment: Environment, session_id: str, profile: Profile) -> str | None:
    """None for an agent of which nothing is known, which gets a private home instead."""
    if HARNESSES[profile.kind].default_home is None:
        return None
    return f"{environment.worker_directory(session_id)}/staged-home"


@define
class _User:
    """A session that uses a profile's login."""

    session: Session
    environment: Environment
    profile: Profile
    is_staged: bool
    # Of the login that was last sent.
    digest: str | None = None
    sending: DeferredLock = Factory(DeferredLock)

    @property
    def is_current(self) -> bool:
        record = self.session.record
        return (record.environment_id, record.profile_id) == (self.environment.id, self.profile.id)

    @property
    def is_held(self) -> bool:
        hold = self.session.snapshot.hold
        return hold is not None and hold.reason == "login"

    @property
    def needs_care(self) -> bool:
        """An agent on this machine looks after its own login, if several can do that safely."""
        renewal = HARNESSES[self.profile.kind].renewal
        return self.is_staged or bool(renewal and not renewal.is_locked)


class Logins:
    """A staged login cannot be renewed, so the one on this machine is the only one that is."""

    def __init__(self, clock: IReactorTime, jobs: Jobs, renewer: LoginRenewer) -> None:
        self._clock = clock
        self._jobs = jobs
        self._renewer = renewer
        self._tasks = Tasks()
        self._users: dict[str, _User] = {}
        self._watched: set[str] = set()
        self._look_now = defaultdict[str, Signal](Signal)
        # Notified when a session that is held for its login may have another.
        self.changed = Signal()

    async def stage(self, session: Session, profile: Profile) -> None:
        """Before an agent starts, so that it finds a login that needs no renewal."""
        user = self._user(session, profile)
        if user and user.is_staged:
            await self._send(user, await self._renewer.read(profile, login_only=False))
        elif user and user.needs_care:
            await self._read(profile)
        self.keep_current(session, profile)

    def keep_current(self, session: Session, profile: Profile) -> None:
        if user := self._user(session, profile):
            self._users[session.id] = user
            if profile.id not in self._watched:
                self._watched.add(profile.id)
                self._tasks.start_loop(
                    "syncing a login", self._clock, partial(self._watch, profile.id)
                )

    async def deliver(self, session: Session) -> Json | None:
        """Give the session the newest login now, and return what `read_home` found of it."""
        user = self._users.get(session.id)
        found = await self._read(user.profile) if user and user.is_current else None
        if user and found:
            await self._update(user, found)
        return found

    def look_again(self, profile_id: str) -> None:
        """A session has begun to wait for this profile's login."""
        self._look_now[profile_id].notify()

    async def stop(self) -> None:
        await self._tasks.stop()

    def _user(self, session: Session, profile: Profile) -> _User | None:
        if HARNESSES[profile.kind].default_home is None:
            return None
        is_staged = not self._jobs.is_here(session.environment)
        return _User(session, session.environment, profile, is_staged)

    def _users_of(self, profile_id: str) -> list[_User]:
        self._users = {key: each for key, each in self._users.items() if each.is_current}
        return [each for each in self._users.values() if each.profile.id == profile_id]

    async def _watch(self, profile_id: str) -> None:
        digest = None
        while users := self._users_of(profile_id):
            await self._pause(users)
            users = [each for each in self._users_of(profile_id) if each.needs_care or each.is_held]
            if users and (found := await self._read(users[-1].profile)):
                # Each is sent by a task of its own, so that a silent host holds up no other.
                for user in (each for each in users if not each.sending.locked):
                    self._tasks.start("sending a login", self._update_or_log(user, found))
                if digest != (digest := digest_of(found)):
                    self.changed.notify()
        self._watched.remove(profile_id)

    async def _pause(self, users: list[_User]) -> None:
        profile = users[-1].profile
        seconds: float = _HELD_SECONDS if any(each.is_held for each in users) else _SYNC_SECONDS
        if (until_due := self._renewer.due_at(profile) - self._clock.seconds()) > 0:
            seconds = min(seconds, until_due)

        async def wanted() -> None:
            await self._look_now[profile.id].wait()
            await deferLater(self._clock, _HELD_SECONDS)

        with suppress(TimeoutError):
            await within(seconds, self._clock, wanted(), counting_sleep=True)

    async def _read(self, profile: Profile) -> Json | None:
        try:
            return await self._renewer.read(profile)
        except Refusal as error:
            _log.warn("The login of {id} was not read: {error}", id=profile.id, error=error)
            return None

    async def _update_or_log(self, user: _User, found: Json) -> None:
        try:
            await self._update(user, found)
        except Refusal as error:
            _log.warn("The login of {id} was not synced: {error}", id=user.session.id, error=error)

    async def _update(self, user: _User, found: Json) -> None:
        async with user.sending:
            is_ready = user.is_staged and user.is_current and user.session.snapshot.takes_prompts
            if is_ready and user.digest != digest_of(found):
                await self._send(user, found)
                user.digest = digest_of(found)

    async def _send(self, user: _User, found: Json) -> None:
        home = staged_home(user.environment, user.session.id, user.profile)
        if TargetSite.from_json(user.environment.site).target.kind == "sandbox":
            found = {**found, "files": without_credentials(user.profile.kind, found["files"])}
        request = {"root": home, "umask": 0o077, **found}
        await self._jobs.run(user.environment, "stage_home", request)
