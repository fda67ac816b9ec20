"""Staging an agent's login and settings on other machines, and keeping the login current."""

import hashlib

from attrs import define
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks
from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Environment
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.targets.sandbox.providers import without_credentials
from mjolnir.targets.site import TargetSite

_log = Logger()

_SYNC_SECONDS = 60


def staged_home(environment: Environment, session_id: str, profile: Profile) -> str | None:
    """None for an agent of which nothing is known, which gets a private home instead."""
    if HARNESSES[profile.kind].default_home is None:
        return None
    return f"{environment.worker_directory(session_id)}/staged-home"


@define
class _Copy:
    session: Session
    environment: Environment
    profile: Profile
    # Of the login that was last sent.
    digest: str | None = None
    is_sending: bool = False

    @property
    def is_in_use(self) -> bool:
        record = self.session.record
        return (record.environment_id, record.profile_id) == (self.environment.id, self.profile.id)


class Logins:
    """A staged login cannot be refreshed, so the one on this machine is the only one that is."""

    def __init__(self, clock: IReactorTime, jobs: Jobs) -> None:
        self._clock = clock
        self._jobs = jobs
        self._tasks = Tasks()
        self._copies: dict[str, _Copy] = {}

    async def stage(self, session: Session, profile: Profile) -> None:
        if self._is_staged(session, profile):
            copy = _Copy(session, session.environment, profile)
            await self._send(copy, await self._read(profile, login_only=False))
            self.keep_current(session, profile)

    def keep_current(self, session: Session, profile: Profile) -> None:
        if not self._is_staged(session, profile):
            return
        was_idle = not self._copies
        self._copies[session.id] = _Copy(session, session.environment, profile)
        if was_idle:
            self._tasks.start_loop("syncing logins", self._clock, self._sync)

    async def stop(self) -> None:
        await self._tasks.stop()

    def _is_staged(self, session: Session, profile: Profile) -> bool:
        has_home = HARNESSES[profile.kind].default_home is not None
        return has_home and not self._jobs.is_here(session.environment)

    async def _sync(self) -> None:
        while self._copies:
            await deferLater(self._clock, _SYNC_SECONDS)
            await self._send_changes()
            self._copies = {key: each for key, each in self._copies.items() if each.is_in_use}

    async def _send_changes(self) -> None:
        """Each is sent by a task of its own, so that a silent host holds up no other."""
        logins: dict[str, Json] = {}
        for copy in list(self._copies.values()):
            profile = copy.profile
            try:
                if profile.id not in logins:
                    logins[profile.id] = await self._read(profile, login_only=True)
            except Refusal as error:
                _log.warn("The login of {id} was not read: {error}", id=profile.id, error=error)
            else:
                self._tasks.start("sending a login", self._update(copy, logins[profile.id]))

    async def _update(self, copy: _Copy, login: Json) -> None:
        digest, session = hashlib.sha256(repr(login).encode()).hexdigest(), copy.session
        is_ready = copy.is_in_use and session.snapshot.takes_prompts and not copy.is_sending
        if not is_ready or copy.digest == digest:
            return
        copy.is_sending = True
        try:
            await self._send(copy, login)
            copy.digest = digest
        except Refusal as error:
            _log.warn("The login of {id} was not synced: {error}", id=session.id, error=error)
        finally:
            copy.is_sending = False

    async def _read(self, profile: Profile, *, login_only: bool) -> Json:
        request = {"harness": profile.kind, "home": profile.home, "login_only": login_only}
        return await self._jobs.run(None, "read_home", request)

    async def _send(self, copy: _Copy, found: Json) -> None:
        home = staged_home(copy.environment, copy.session.id, copy.profile)
        if TargetSite.from_json(copy.environment.site).target.kind == "sandbox":
            found = {**found, "files": without_credentials(copy.profile.kind, found["files"])}
        request = {"root": home, "umask": 0o077, **found}
        await self._jobs.run(copy.environment, "stage_home", request)
