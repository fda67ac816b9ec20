"""Routes that suspend, resume, restart, checkpoint, fork and destroy a session."""

from functools import partial

from attrs import frozen
from klein import Klein

from mjolnir.api.control.attachments import files_of
from mjolnir.api.control.views import checkpoint_view
from mjolnir.concurrency import InThread
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.sessions.environments.tunnels import Tunnels
from mjolnir.sessions.lifecycle.destroy_requests import DestroyRequests
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.creator import CreatedSession
from mjolnir.sessions.starting.forks import Forks
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.sessions.work.access import live_environment
from mjolnir.sessions.work.checkpoints import latest
from mjolnir.shapes.attachments import BODY_BYTES
from mjolnir.shapes.lifecycle import (
    DestroyRequest,
    ForkRequest,
    Losses,
    ResumeRequest,
    Resuming,
    Suspending,
    SuspendRequest,
)
from mjolnir.shapes.sessions import CheckpointView, Created, NoFields
from mjolnir.web.handlers import typed


def suspending(session_id: str, helpers: list[Snapshot], running: tuple[str, ...]) -> Suspending:
    owing = sum(each.owes_report for each in helpers)
    warning = f"{owing} sub-agents have not handed back; suspending stops them"
    if owing == 1:
        warning = "1 sub-agent has not handed back; suspending stops it"
    warnings = [warning] if owing else []
    if running:
        warnings.append(f"Suspending ends what is still running: {', '.join(running)}")
    return Suspending(session_id, len(helpers), owing, ". ".join(warnings) or None, running or None)


def resuming(session_id: str, to: Json) -> Resuming:
    return Resuming(session_id, to["workspace_id"], to["profile_id"], to["target_id"], to["notice"])


@frozen
class LifecycleResource:
    app = Klein()

    _registry: Registry
    _runner: Runner
    _lifecycle_requests: LifecycleRequests
    _forks: Forks
    _repeated_requests: RepeatedRequests
    _destroy_requests: DestroyRequests
    _tunnels: Tunnels
    _in_thread: InThread

    @app.route("/sessions/<session_id>/suspend", methods=["POST"])
    @typed(status=202)
    async def suspend(self, session_id: str, body: SuspendRequest) -> Suspending:
        """Save a verified recovery copy, then release the checkout. A wait answers when it ends."""
        session = await self._registry.find(session_id)
        running = await self._tunnels.running(session)
        await self._lifecycle_requests.suspend(
            session, body.acknowledge_unpublished_work, body.exclude
        )
        helpers = [each.snapshot for each in self._registry.sharing(session.id)]
        return suspending(session.id, helpers, running.names)

    @app.route("/sessions/<session_id>/resume", methods=["POST"])
    @typed(status=202)
    async def resume(self, session_id: str, body: ResumeRequest) -> Resuming:
        """Bring a suspended session back, as it was or with another profile or target."""
        session = await self._registry.find(session_id)
        wanted = Destination(
            body.profile_id, body.target_id, body.workspace_id, body.queue, body.clear_resources
        )
        to = await self._lifecycle_requests.resume(session, wanted)
        return resuming(session.id, to)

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
        return checkpoint_view(latest(session))

    @app.route("/sessions/<session_id>/fork", methods=["POST"])
    @typed(status=201, limit=BODY_BYTES)
    async def fork(self, session_id: str, body: ForkRequest) -> Created:
        """Create a session with this one's files and conversation, now or before a turn."""
        parent = await self._registry.find(session_id)
        wanted = Destination(body.profile_id, body.target_id, body.workspace_id)
        title = " ".join((body.title or "").split())
        files = await files_of(self._in_thread, body.attachments)
        fork = partial(
            self._forks.fork, parent, wanted, title, body.prompt, files, body.before_turn_id
        )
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
