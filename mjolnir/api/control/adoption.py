"""Routes that import a session that was started by hand, and hand one back to a terminal."""

from functools import partial

from attrs import frozen
from klein import Klein

from mjolnir.adoption.candidates import AGENTS
from mjolnir.adoption.service import Adoption, Wanted
from mjolnir.sessions.conversation.terminal_handoffs import Handoffs
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.imports import Imports
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.shapes.creation import Adopted, ImportRequest
from mjolnir.shapes.lifecycle import NativeCommand
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed

_KINDS = {agent: kind for kind, agent in AGENTS.items()}


@frozen
class ImportsResource:
    app = Klein()

    _adoption: Adoption
    _imports: Imports
    _repeated_requests: RepeatedRequests

    @app.route("/imports", methods=["POST"])
    @typed(status=201)
    async def create(self, body: ImportRequest) -> Adopted:
        """Make a suspended session of one that was started by hand. It answers once it is saved."""
        wanted = Wanted(
            kind=_KINDS.get(body.harness, body.harness),
            session=body.session,
            profile_id=body.profile_id,
            workspace_id=body.workspace_id,
            bundle_id=body.bundle_id,
            title=" ".join((body.title or "").split()),
            dirty=body.include_uncommitted,
            allow_in_place=body.allow_omitted_non_git,
        )
        adopt = partial(self._adoption.adopt, wanted)
        adopted = await self._repeated_requests.once(body.command_id, body, Adopted, adopt)
        await self._imports.see_through(adopted.session_id)
        return adopted


@frozen
class HandoffResource:
    app = Klein()

    _registry: Registry
    _handoffs: Handoffs

    @app.route("/sessions/<session_id>/handoff", methods=["POST"])
    @typed()
    async def hand_off(self, session_id: str, body: NoFields) -> NativeCommand:
        """Stop the agent until a restart, and get the command that continues it in a terminal."""
        return await self._handoffs.hand_off(await self._registry.find(session_id))
