"""Routes for consent to what the monitor reads, and for the hooks that it allows."""

from attrs import frozen
from klein import Klein

from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.hooks.service import MAX_PAYLOAD_BYTES, HookService
from mjolnir.shapes.permissions import ConsentAnswers, ConsentSnapshot
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed


@frozen
class PermissionsResource:
    app = Klein()

    _consent: Consent

    @app.route("/permissions", methods=["GET"])
    @typed()
    async def snapshot(self) -> ConsentSnapshot:
        """List what the monitor may be allowed to do with each agent, and the answers so far."""
        return await self._consent.snapshot()

    @app.route("/permissions/answer", methods=["POST"])
    @typed()
    async def answer(self, body: ConsentAnswers) -> ConsentSnapshot:
        """Grant or revoke permissions, and make or undo their changes to the agents' settings."""
        return await record_answers(self._consent, body)

    @app.route("/permissions/reload", methods=["POST"])
    @typed()
    async def reload(self, body: NoFields) -> ConsentSnapshot:
        """Adopt the answers in `permissions.json`, after another program has changed it."""
        await self._consent.reload()
        return await self._consent.snapshot()


async def record_answers(consent: Consent, body: ConsentAnswers) -> ConsentSnapshot:
    await consent.answer({(a.agent, a.permission): a.grant for a in body.answers})
    return await consent.snapshot()


@frozen
class HooksResource:
    """Where `mj hook-post` delivers, since no other user can stand in for the local socket."""

    app = Klein()

    _hook_service: HookService

    @app.route("/hooks/<agent>", methods=["POST"])
    @typed(limit=MAX_PAYLOAD_BYTES)
    async def hook(self, agent: str, body: bytes) -> None:
        """Take the JSON of a watched agent's hook. Without consent it is dropped."""
        await self._hook_service.receive(agent, body)

    @app.route("/hooks/<agent>/statusline", methods=["POST"])
    @typed(limit=MAX_PAYLOAD_BYTES)
    async def statusline(self, agent: str, body: bytes) -> None:
        """Take the JSON of Claude Code's status line. Without consent it is dropped."""
        await self._hook_service.receive(f"{agent}/statusline", body)
