"""Requests that change where a session is, or whether it exists."""

from functools import partial

from attrs import field, frozen
from klein import Klein

from mjolnir.api.control import validators
from mjolnir.api.control.creation import Created
from mjolnir.api.control.prompts import NoFields
from mjolnir.api.control.views import CheckpointView
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol.frames import Json
from mjolnir.sessions.lifecycle.destroy_requests import DestroyRequests, Losses
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests, Queue
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.creator import CreatedSession
from mjolnir.sessions.starting.forks import Forks
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.sessions.work.access import live_environment
from mjolnir.sessions.work.checkpoints import latest
from mjolnir.web.handlers import typed


@frozen
class SuspendRequest:
    """`exclude` has paths or globs of ignored files to leave out of the recovery copy."""

    acknowledge_unpublished_work: bool = False
    exclude: tuple[str, ...] = ()
    # Older clients send this.
    acknowledge_active_subagents: bool = False


@frozen
class Suspending:
    session_id: str
    stopped_subagents: int
    subagents_not_handed_back: int
    warning: str | None = None

    @classmethod
    def of(cls, session_id: str, helpers: list[Snapshot]) -> "Suspending":
        owing = sum(each.owes_report for each in helpers)
        warning = f"{owing} sub-agents have not handed back; suspending stops them"
        if owing == 1:
            warning = "1 sub-agent has not handed back; suspending stops it"
        return cls(session_id, len(helpers), owing, warning if owing else None)


@frozen
class ResumeRequest:
    profile_id: str | None = None
    target_id: str | None = None
    workspace_id: str | None = None
    queue: Queue = "start"
    clear_resources: bool = False


@frozen
class Resuming:
    session_id: str
    workspace_id: str
    profile_id: str
    target_id: str
    notice: str | None = None

    @classmethod
    def of(cls, session_id: str, to: Json) -> "Resuming":
        return cls(session_id, to["workspace_id"], to["profile_id"], to["target_id"], to["notice"])


@frozen
class ForkRequest:
    profile_id: str | None = None
    target_id: str | None = None
    workspace_id: str | None = None
    title: str | None = field(default=None, validator=validators.title)
    prompt: str | None = field(default=None, validator=validators.prompt_text)
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class DestroyRequest:
    # It concerns linked worktrees. Every checkout here is a clone, with no branch in its source.
    delete_branch: bool = False
    # End it even if its target cannot be reached, and leave there whatever cannot be removed.
    abandon: bool = False


@frozen
class LifecycleResource:
    app = Klein()

    _registry: Registry
    _runner: Runner
    _lifecycle_requests: LifecycleRequests
    _forks: Forks
    _repeated_requests: RepeatedRequests
    _destroy_requests: DestroyRequests

    @app.route("/sessions/<session_id>/suspend", methods=["POST"])
    @typed(status=202)
    async def suspend(self, session_id: str, body: SuspendRequest) -> Suspending:
        """Save a verified recovery copy, then release the checkout. A wait answers when it ends."""
        session = await self._registry.find(session_id)
        await self._lifecycle_requests.suspend(
            session, body.acknowledge_unpublished_work, body.exclude
        )
        helpers = [each.snapshot for each in self._registry.sharing(session.id)]
        return Suspending.of(session.id, helpers)

    @app.route("/sessions/<session_id>/resume", methods=["POST"])
    @typed(status=202)
    async def resume(self, session_id: str, body: ResumeRequest) -> Resuming:
        """Bring a suspended session back, as it was or with another profile or target."""
        session = await self._registry.find(session_id)
        wanted = Destination(
            body.profile_id, body.target_id, body.workspace_id, body.queue, body.clear_resources
        )
        to = await self._lifecycle_requests.resume(session, wanted)
        return Resuming.of(session.id, to)

    @app.route("/sessions/<session_id>/restart", methods=["POST"])
    @typed(status=202)
    async def restart(self, session_id: str, body: NoFields) -> None:
        """Start the agent again in the same checkout. A running turn is cancelled."""
        await self._lifecycle_requests.restart(await self._registry.find(session_id))

    @app.route("/sessions/<session_id>/checkpoint", methods=["POST"])
    @typed()
    async def checkpoint(self, session_id: str, body: NoFields) -> CheckpointView:
        """Save and verify a recovery copy now. The session must be between turns."""
        session = await self._registry.find(session_id)
        live_environment(session)
        await (await self._runner.side_operation(session, "checkpoint")).outcome()
        return CheckpointView.of(latest(session))

    @app.route("/sessions/<session_id>/fork", methods=["POST"])
    @typed(status=201, limit=validators.PROMPT_BODY_BYTES)
    async def fork(self, session_id: str, body: ForkRequest) -> Created:
        """Create a session with this one's files and conversation."""
        parent = await self._registry.find(session_id)
        wanted = Destination(body.profile_id, body.target_id, body.workspace_id)
        title = " ".join((body.title or "").split())
        fork = partial(self._forks.fork, parent, wanted, title, body.prompt)
        made = await self._repeated_requests.once(
            body.command_id, [parent.id, body], CreatedSession, fork
        )
        return Created(made.session_id, None)

    @app.route("/sessions/<session_id>/destroy", methods=["POST"])
    @typed(status=202)
    async def destroy(self, session_id: str, body: DestroyRequest) -> None:
        """Remove a session and its work. It is gone once getting it answers 404.

        Its conversation stays in the wiki until it is forgotten.
        """
        await self._destroy_requests.destroy(await self._registry.find(session_id), body.abandon)

    @app.route("/sessions/<session_id>/destroy/preview", methods=["POST"])
    @typed()
    async def preview_destroy(self, session_id: str, body: NoFields) -> Losses:
        """Say what destroying a session would lose that is known to exist nowhere else."""
        return await self._destroy_requests.losses(await self._registry.find(session_id))
