"""Consent to what the monitor reads and changes."""

from attrs import frozen

from mjolnir.api.control.prompts import NoFields
from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.consent.snapshot import ConsentSnapshot
from mjolnir.web.routes import route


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
    _consent: Consent

    @route("GET", "/permissions")
    async def snapshot(self) -> ConsentSnapshot:
        """List what the monitor may be allowed to do with each agent, and the answers so far."""
        return await self._consent.snapshot()

    @route("POST", "/permissions/answer")
    async def answer(self, body: ConsentAnswers) -> ConsentSnapshot:
        """Grant or revoke permissions, and make or undo their changes to the agents' settings."""
        await self._consent.answer({(a.agent, a.permission): a.grant for a in body.answers})
        return await self._consent.snapshot()

    @route("POST", "/permissions/reload")
    async def reload(self, body: NoFields) -> ConsentSnapshot:
        """Adopt the answers in `permissions.json`, after another program has changed it."""
        await self._consent.reload()
        return await self._consent.snapshot()
