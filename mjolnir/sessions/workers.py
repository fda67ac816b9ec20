"""Starting, reaching and stopping each session's worker."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

from attrs import frozen
from twisted.internet.interfaces import IProtocol, IReactorTime

from mjolnir.concurrency import within
from mjolnir.config import Config, Profile
from mjolnir.model.errors import Conflict, Unavailable
from mjolnir.model.session import Environment
from mjolnir.relay.inbox import StreamEnded
from mjolnir.relay.link import Link
from mjolnir.sessions.configuration import Configuration, variables
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.store.conversations import load_seed
from mjolnir.store.database import Database
from mjolnir.targets.catalog import Targets
from mjolnir.worker.wire import SOCKET_NAME, Json

_ACKNOWLEDGE_SECONDS = 30


def command(kind: str, command_id: str | None = None, **fields: Any) -> Json:
    return {"command_id": command_id or f"api-{uuid4().hex}", "kind": kind, **fields}


class Workers:
    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        configuration: Configuration,
        targets: Targets,
        jobs: Jobs,
    ) -> None:
        self._clock = clock
        self._database = database
        self._configuration = configuration
        self._targets = targets
        self._jobs = jobs
        self._links: dict[str, Link] = {}

    async def start(
        self,
        session: Session,
        commands: Sequence[Json] = (),
        progress: Callable[[str], None] | None = None,
    ) -> None:
        """Start its worker, unless that is running. It takes `commands` before anything else."""
        launch = {
            **await self.describe_agent(session, progress),
            "session_id": session.id,
            "epoch": session.record.epoch,
            "seed": await self._database.read(load_seed, session.id),
            "commands": list(commands),
        }
        await self._jobs.run(session.environment, "start", launch)

    async def describe_agent(
        self, session: Session, progress: Callable[[str], None] | None = None
    ) -> Json:
        """What a job needs to find and run the session's agent. It holds secrets."""
        record, environment = session.record, session.environment
        assert environment.checkout is not None
        config = await self._configuration.latest_usable()
        profile = _profile(config, record.profile_id, record.harness_kind)
        target = config.targets.get(record.target_id)
        additions = variables(config, profile, target)
        return {
            "directory": environment.worker_directory(session.id),
            "harness": profile.kind,
            "command": profile.command,
            "executable": await self._install(environment, profile, additions, progress),
            "harness_options": dict(profile.harness_options),
            "home": profile.home,
            "home_variable": profile.home_variable,
            "environment": additions,
            "cwd": environment.checkout["cwd"],
            "extra_roots": [
                each["path"] for each in environment.checkout["repositories"] if not each["primary"]
            ],
            "unconstrained": target is not None and target.permissions == "yolo",
        }

    async def check_agent(self, session: Session, profile_id: str, kind: str) -> None:
        """Fail now, while nothing has been stopped, if this profile's agent cannot be had."""
        config = await self._configuration.current()
        profile = _profile(config, profile_id, kind)
        additions = variables(config, profile, None)
        await self._install(session.environment, profile, additions, session.report)

    async def _install(
        self,
        environment: Environment,
        profile: Profile,
        additions: dict[str, str],
        progress: Callable[[str], None] | None = None,
    ) -> str | None:
        """The agent's executable on the target, for a profile that does not bring its own."""
        if profile.command is not None or profile.kind == "shell":
            return None
        cache = self._targets.of_kind(environment.target_kind).directories.cache
        request = {"harness": profile.kind, "cache": cache, "environment": additions}
        found = await self._jobs.run(environment, "install", request, progress=progress)
        return str(found["executable"])

    def attach(self, session: Session) -> Link:
        """Follow its worker from now on, and start that again whenever it is found dead."""
        if session.id not in self._links:
            worker = _Worker(self, self._targets, session)
            link = Link(self._clock, session.id, session.record.epoch, worker, session)
            self._links[session.id] = link
            link.start()
        return self._links[session.id]

    def is_outdated(self, session_id: str) -> bool:
        """Whether its worker was started by another version of Mjolnir."""
        link, current = self._links.get(session_id), self._targets.build
        return bool(current and link and link.greeting and link.greeting["build"] != current)

    async def detach(self, session: Session) -> None:
        if link := self._links.pop(session.id, None):
            await link.stop()

    async def stop(self, session: Session) -> None:
        """End the worker, its agent and everything that the agent started."""
        await self.detach(session)
        directory = session.environment.worker_directory(session.id)
        await self._jobs.run(session.environment, "stop", {"directory": directory})

    async def reach(self, session: Session) -> None:
        """Attach now, or say at once why the worker cannot be started."""
        if not session.snapshot.is_attached:
            await self.start(session)
            await self.detach(session)
        self.attach(session)

    async def submit(self, session: Session, submitted: Json) -> int:
        """The command's ordinal. For a client, who cannot be kept waiting for ever."""
        try:
            link = self._link(session)
            return await within(_ACKNOWLEDGE_SECONDS, self._clock, link.submit(submitted))
        except TimeoutError:
            raise Unavailable(
                f"the session's worker did not acknowledge command {submitted['command_id']}. It "
                "may have been accepted; sending it again with that id is harmless"
            ) from None

    async def request(self, session: Session, method: str, params: Json) -> Json:
        try:
            link = self._link(session)
            return await within(_ACKNOWLEDGE_SECONDS, self._clock, link.request(method, params))
        except (TimeoutError, StreamEnded):
            raise Unavailable("the session's worker did not answer") from None

    async def detach_all(self) -> None:
        while self._links:
            await self._links.popitem()[1].stop()

    def _link(self, session: Session) -> Link:
        if session.id not in self._links:
            raise Conflict(f"this session is {session.snapshot.lifecycle}, so it has no worker")
        return self._links[session.id]


@frozen
class _Worker:
    _workers: Workers
    _targets: Targets
    _session: Session

    async def connect(self, protocol: IProtocol) -> None:
        environment = self._session.environment
        socket = f"{environment.worker_directory(self._session.id)}/{SOCKET_NAME}"
        await self._targets.of_kind(environment.target_kind).connect(socket, protocol)

    async def start(self) -> None:
        await self._workers.start(self._session)


def _profile(config: Config, profile_id: str, kind: str) -> Profile:
    profile = config.profiles.get(profile_id)
    if profile is None or profile.kind != kind:
        raise Conflict(f"the configuration no longer has a {kind} profile {profile_id!r}")
    return profile
