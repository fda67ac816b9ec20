"""Starting, reaching and stopping each session's worker."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from uuid import uuid4

from attrs import frozen
from twisted.internet.interfaces import IProtocol, IReactorTime
from twisted.internet.task import deferLater

from mjolnir.concurrency import within
from mjolnir.config import Profile
from mjolnir.model.errors import Conflict, Failed, Unavailable
from mjolnir.model.worker_label import WorkerLabel
from mjolnir.protocol import Json
from mjolnir.protocol.commands import Command
from mjolnir.relay.link import WorkerLink
from mjolnir.relay.stream_reader import StreamEnded
from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.attachments import Attachments
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.logins import Logins
from mjolnir.sessions.environments.personal_setup import PersonalSetup
from mjolnir.sessions.environments.port_variable import with_port
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.session import Session
from mjolnir.store.conversations import command_ending, load_seed
from mjolnir.store.database import Database
from mjolnir.system.worker_directory import SOCKET_NAME
from mjolnir.targets.kinds import Targets

_ACKNOWLEDGE_SECONDS = 30
_RETRY_SECONDS = 1


def command(fields: Command, command_id: str | None = None) -> Json:
    """A command as it is submitted, under this id or a new one."""
    return {"command_id": command_id or f"api-{uuid4().hex}", **fields}


class Workers:
    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        agents: Agents,
        logins: Logins,
        personal_setup: PersonalSetup,
        attachments: Attachments,
        targets: Targets,
        jobs: Jobs,
        extensions: Extensions,
    ) -> None:
        self._clock = clock
        self._database = database
        self._agents = agents
        self._logins = logins
        self._personal_setup = personal_setup
        self._attachments = attachments
        self._targets = targets
        self._jobs = jobs
        self._extensions = extensions
        self._links: dict[str, WorkerLink] = {}
        self._local: set[str] = set()
        self._profiles: dict[str, Profile] = {}

    async def start(
        self,
        session: Session,
        commands: Sequence[Json] = (),
        progress: Callable[[str], None] | None = None,
        absence: str | None = None,
    ) -> None:
        """Start its worker, unless that is running. It takes `commands` before anything else."""
        profile, agent = await self._agents.of_session(session, progress)
        agent["environment"] = await with_port(self._database, session.id, agent["environment"])
        await self._logins.stage(session, profile)
        agent |= await self._personal_setup.give(session, profile)
        await self._attachments.send_lacking(session)
        extended = await self._extensions.launch_extras(session, agent)
        launch = {
            **extended,
            "session_id": session.id,
            "epoch": session.record.epoch,
            "seed": await self._database.read(load_seed, session.id),
            "commands": [*extended["commands"], *commands],
            "absence": absence,
        }
        if session.record.helper is None:
            # A helper has no checkout of its own, so it cannot be adopted.
            launch["label"] = WorkerLabel(session.record, session.environment).to_json()
        await self._jobs.run(session.environment, "start", launch)
        self._profiles[session.id] = profile

    def started_with(self, session_id: str) -> Profile | None:
        """The profile as it was then, if this daemon started the worker."""
        return self._profiles.get(session_id)

    def attach(self, session: Session) -> WorkerLink:
        """Follow its worker from now on, and start that again whenever it is found dead."""
        if session.id not in self._links:
            worker = _Worker(self, self._targets, session)
            perform = partial(self._extensions.perform, session)
            link = WorkerLink(
                self._clock, session.id, session.record.epoch, worker, session, perform
            )
            self._links[session.id] = link
            if self._jobs.is_here(session.environment):
                self._local.add(session.id)
            link.start()
        return self._links[session.id]

    def local_pids(self) -> list[int]:
        """Of the workers that run directly on this machine."""
        links = (self._links[each] for each in self._local)
        return [link.greeting["pid"] for link in links if link.greeting]

    def is_outdated(self, session_id: str) -> bool:
        """Whether its worker was started by another version of Mjolnir."""
        link, current = self._links.get(session_id), self._targets.build
        return bool(current and link and link.greeting and link.greeting["build"] != current)

    async def detach(self, session: Session) -> None:
        self._profiles.pop(session.id, None)
        self._local.discard(session.id)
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
            await self.reconnect(session)
        self.attach(session)

    async def reconnect(self, session: Session) -> None:
        if link := self._links.get(session.id):
            await link.reconnect()

    async def submit(self, session: Session, submitted: Json, seconds: float = math.inf) -> int:
        """The command's ordinal. For a client, who cannot be kept waiting for ever."""
        link = self._link(session)
        try:
            timeout = min(seconds, _ACKNOWLEDGE_SECONDS)
            return await within(timeout, self._clock, link.submit(submitted))
        except TimeoutError:
            # A worker that is frozen then shows as out of reach, and no longer as idle.
            if session.snapshot.is_attached and not session.snapshot.conversation.state.gates:
                await link.reconnect()
            why = f" ({link.trouble})" if link.trouble else ""
            raise Unavailable(
                f"the session's worker did not acknowledge command {submitted['command_id']}{why}. "
                "It may have been accepted; sending it again with that id is harmless"
            ) from link.trouble

    async def submit_until_accepted(
        self, session: Session, submitted: Json, *, for_ever: bool = True
    ) -> None:
        """For a command that cannot be left out: wait until the worker's journal has room.

        Unless it is `for_ever`, it gives up on a worker that does not answer.
        """
        link = self.attach(session)
        while True:
            try:
                await (link.submit(submitted) if for_ever else self.submit(session, submitted))
                return
            except Failed as error:
                session.report(f"Waiting for the worker: {error}")
            await deferLater(self._clock, _RETRY_SECONDS)

    async def carry_out(self, session: Session, submitted: Json) -> Json:
        """The record that ends the command, however long that takes."""
        link = self._link(session)
        ordinal = await link.submit(submitted)
        await session.until(lambda now: now.conversation.has_ended(ordinal) or now.relay is None)
        ending = await self._database.read(command_ending, session.id, ordinal)
        if ending is None:
            raise Conflict(f"this session is {session.record.phase.description}")
        return ending

    async def request(self, session: Session, method: str, params: Json) -> Json:
        try:
            link = self._link(session)
            return await within(_ACKNOWLEDGE_SECONDS, self._clock, link.request(method, params))
        except (TimeoutError, StreamEnded):
            raise Unavailable("the session's worker did not answer") from None

    async def stop_answering(self) -> None:
        """Leave tool calls to the next daemon, rather than fail them as this one stops."""
        for link in list(self._links.values()):
            await link.calls.stop()

    async def detach_all(self) -> None:
        self._local.clear()
        while self._links:
            await self._links.popitem()[1].stop()

    def _link(self, session: Session) -> WorkerLink:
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
        await self._targets.of(environment).connect(socket, protocol)

    async def start(self, why: str) -> None:
        await self._workers.start(self._session, absence=why)
