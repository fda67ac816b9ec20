"""Routes that move a live session, and remove what a move left behind."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.lifecycle import resuming
from mjolnir.model.errors import NotFound
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.creation import options_request
from mjolnir.shapes.lifecycle import (
    MovePreview,
    MoveRequest,
    Resuming,
    RetainedSource,
    RetainedSources,
)
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed


@frozen
class MovesResource:
    app = Klein()

    _registry: Registry
    _runner: Runner
    _lifecycle_requests: LifecycleRequests
    _environments: Environments

    @app.route("/sessions/<session_id>/move", methods=["POST"])
    @typed(status=202)
    async def move(self, session_id: str, body: MoveRequest) -> Resuming:
        """Move a live session to another profile or target. A wait answers when it has arrived."""
        session = await self._registry.find(session_id)
        to = await self._lifecycle_requests.move(
            session, _destination(body), body.allow_large_transfer, body.exclude
        )
        return resuming(session.id, to)

    @app.route("/sessions/<session_id>/move/preview", methods=["POST"])
    @typed()
    async def preview(self, session_id: str, body: MoveRequest) -> MovePreview:
        """Check a move and say what it would do, changing nothing."""
        session = await self._registry.find(session_id)
        plan = await self._lifecycle_requests.plan_move(
            session, _destination(body), body.allow_large_transfer
        )
        state = session.snapshot.conversation.state
        return MovePreview(
            session_id=session.id,
            profile_id=plan["to"]["profile_id"],
            target_id=plan["to"]["target_id"],
            keeps_checkout=plan["keep_checkout"],
            hands_off=plan["to"]["harness_kind"] != plan["from"]["harness_kind"],
            interrupts_turn=state.turn is not None,
            queued_prompts=len(state.queue),
        )

    @app.route("/sessions/<session_id>/move", methods=["DELETE"])
    @typed(status=202)
    async def cancel(self, session_id: str, body: NoFields) -> None:
        """Cancel a move. The session is left live if it had not yet left, and else suspended."""
        self._lifecycle_requests.cancel_move(await self._registry.find(session_id))

    @app.route("/sessions/<session_id>/move-sources", methods=["GET"])
    @typed()
    async def sources(self, session_id: str) -> RetainedSources:
        """List checkouts that the session has left, and that could not be removed."""
        return await self._retained(session_id)

    @app.route("/sessions/<session_id>/move-sources/<source_id>", methods=["DELETE"])
    @typed()
    async def remove_source(self, session_id: str, source_id: str) -> RetainedSources:
        """Remove one of those checkouts, and list any that remain."""
        session = await self._registry.find(session_id)
        if source_id not in [each.id for each in await self._environments.unused(session)]:
            raise NotFound(f"this session has no retained source {source_id!r}")
        await (await self._runner.side_operation(session, "clean_up", {"id": source_id})).outcome()
        return await self._retained(session_id)

    async def _retained(self, session_id: str) -> RetainedSources:
        unused = await self._environments.unused(await self._registry.find(session_id))
        return RetainedSources(
            tuple(RetainedSource(each.id, each.target_id, each.directory) for each in unused)
        )


def _destination(body: MoveRequest) -> Destination:
    options = options_request(body.subagents, body.oracle, body.oracle_choice)
    return Destination(
        body.profile_id, body.target_id, None, body.queue, body.clear_resources, options
    )
