"""Steps that run a project's setup command, and the operation that runs it again."""

from attrs import evolve

from mjolnir.model.errors import Failed
from mjolnir.model.session import Operation, StartingPoint
from mjolnir.protocol import Json
from mjolnir.protocol.state import SETUP
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.start_agent import SETUP_FAILURE, StartSteps
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.setup.download_caches import DownloadCaches
from mjolnir.sessions.setup.repository_files import RepositoryFiles

_PROGRESS = "Running the setup command"


class SetupSteps:
    """A failure leaves the session live, so that its cause can be looked into and mended."""

    def __init__(
        self,
        files: RepositoryFiles,
        commands: ProjectCommands,
        caches: DownloadCaches,
        workers: Workers,
    ) -> None:
        self._files = files
        self._commands = commands
        self._caches = caches
        self._workers = workers
        self.read = Step("read-project", "Reading the project", self._read)
        # The command runs while the agent starts.
        self.begin = Step("begin-set-up", "Starting the worker", self._begin)
        self.finish = Step("set-up", None, self._finish)
        verdict = Step("judge-set-up", None, self._judge)
        self.verdict = Stage([verdict], Lifecycle.came_up, fault="startup_failed")

    def again(self, starting: StartSteps) -> Chain:
        """A first prompt that a failure kept back is sent once it succeeds."""
        steps = [evolve(self.begin, progress=_PROGRESS), self.finish, starting.first_prompt]
        return Chain([Stage(steps, Lifecycle.came_up), self.verdict], Lifecycle.came_up)

    async def _read(self, session: Session, operation: Operation) -> None:
        """A directory was read with the request. A URL would have kept that waiting."""
        if session.record.project.repository is None:
            await session.commit(project=await self._files.read(session.record.project))

    async def _begin(self, session: Session, operation: Operation) -> Json:
        checkout, is_again = session.environment.checkout, operation.kind == "set_up"
        is_new = checkout and checkout["managed"] and not operation.parameters.get("keep_checkout")
        script = (await self._commands.of(session)).setup if is_new or is_again else None
        if script is None:
            return {"setup": None}
        setup = _setup(operation, script)
        setup |= {"allow_links": True} if _is_untouched(session, operation) else {}
        # After a crash the command may be running, and is best left alone.
        is_begun = setup["command_id"] in session.snapshot.conversation.state.commands
        has_cache = is_again or is_begun or await self._caches.seed(session)
        if not is_begun:
            await self._workers.submit_until_accepted(session, setup)
        return {"setup": setup, "has_cache": has_cache}

    async def _finish(self, session: Session, operation: Operation) -> Json | None:
        # An operation that an earlier version began has not been through `begin`.
        own = session.record.project.setup
        if (setup := operation.parameters.get("setup", own and _setup(operation, own))) is None:
            return None
        session.report(_PROGRESS)
        self._workers.attach(session)
        ending = await self._workers.carry_out(session, setup)
        if ending["outcome"] != "succeeded":
            return {SETUP_FAILURE: f"setup failed: {ending['message']}"}
        if not operation.parameters.get("has_cache") and _is_untouched(session, operation):
            await self._caches.save(session)
        return None

    async def _judge(self, session: Session, operation: Operation) -> None:
        """Unfinished work can break a build, so that fails no resume that has nothing to send."""
        self._workers.attach(session)
        was_asked_for = operation.kind in ("create", "set_up") or session.record.first_prompt
        if (failure := operation.parameters.get(SETUP_FAILURE)) and was_asked_for:
            raise Failed(failure)


def _setup(operation: Operation, script: str) -> Json:
    return command({"kind": "shell", "script": script, "purpose": SETUP}, f"{operation.id}-setup")


def _is_untouched(session: Session, operation: Operation) -> bool:
    """Whether no agent has been prompted here, and the files are those that the person has out.

    Another branch could be anybody's, and its install scripts could poison a cache.
    """
    start = evolve(session.record.start, new_branch=None)
    return operation.kind == "create" and start == StartingPoint()
