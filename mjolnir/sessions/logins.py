"""Staging an agent's login and settings on other machines, and keeping the login current."""

import hashlib
from collections.abc import Iterable

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks
from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Environment
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.worker.wire import Json

_log = Logger()

_SYNC_SECONDS = 60


def staged_home(environment: Environment, session_id: str, profile: Profile) -> str | None:
    """None for an agent of which nothing is known, which gets a private home instead."""
    if HARNESSES[profile.kind].default_home is None:
        return None
    return f"{environment.worker_directory(session_id)}/staged-home"


class Logins:
    """A staged login cannot be refreshed, so the one on this machine is the only one that is."""

    def __init__(self, clock: IReactorTime, jobs: Jobs) -> None:
        self._clock = clock
        self._jobs = jobs
        self._tasks = Tasks()
        self._staged: dict[str, tuple[Session, Profile]] = {}
        self._sent: dict[str, str] = {}

    async def stage(self, session: Session, profile: Profile) -> None:
        if self._jobs.is_here(session.environment) or not HARNESSES[profile.kind].default_home:
            return
        await self._send(session, profile, await self._read(profile, login_only=False))
        self.keep_current(session, profile)

    def keep_current(self, session: Session, profile: Profile) -> None:
        if self._jobs.is_here(session.environment) or not HARNESSES[profile.kind].default_home:
            return
        was_idle, self._staged[session.id] = not self._staged, (session, profile)
        if was_idle:
            self._tasks.start("syncing logins", self._sync())

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _sync(self) -> None:
        while self._staged:
            await deferLater(self._clock, _SYNC_SECONDS)
            await self._send_changes(list(self._staged.values()))
            for session, _ in list(self._staged.values()):
                if session.snapshot.environment is None:
                    del self._staged[session.id]
                    self._sent.pop(session.id, None)

    async def _send_changes(self, staged: Iterable[tuple[Session, Profile]]) -> None:
        logins: dict[str, Json] = {}
        for session, profile in staged:
            try:
                if profile.id not in logins:
                    logins[profile.id] = await self._read(profile, login_only=True)
                digest = hashlib.sha256(repr(logins[profile.id]).encode()).hexdigest()
                is_due = session.snapshot.takes_prompts and self._sent.get(session.id) != digest
                if is_due and not self._jobs.is_here(session.environment):
                    await self._send(session, profile, logins[profile.id])
                    self._sent[session.id] = digest
            except Refusal as error:
                _log.warn("The login of {id} was not synced: {error}", id=session.id, error=error)

    async def _read(self, profile: Profile, *, login_only: bool) -> Json:
        request = {"harness": profile.kind, "home": profile.home, "login_only": login_only}
        return await self._jobs.run(None, "read_home", request)

    async def _send(self, session: Session, profile: Profile, found: Json) -> None:
        home = staged_home(session.environment, session.id, profile)
        request = {"root": home, "replace": True, "umask": 0o077, **found}
        await self._jobs.run(session.environment, "write_files", request)
