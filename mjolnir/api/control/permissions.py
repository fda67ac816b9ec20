"""Consent to what the monitor reads and changes."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import NoFields
from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.consent.snapshot import ConsentSnapshot
from mjolnir.web.handlers import typed


@frozen
class ConsentAnswer:
    agent: str
    permission: str
    grant: bool


@frozen
class ConsentAnswers:
    answers: tuple[ConsentAnswer, ...]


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
