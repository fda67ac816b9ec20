"""Consent, on the monitor's listeners."""

from attrs import frozen

from mjolnir.monitor.consent.service import Consent
from mjolnir.web.routes import route


@frozen
class Answer:
    agent: str
    permission: str
    grant: bool


@frozen
class Answers:
    answers: tuple[Answer, ...]


@frozen
class MonitorPermissionsResource:
    _consent: Consent

    @route("POST", "/api/v1/permissions/answer", owner_only=True)
    async def answer(self, body: Answers) -> None:
        await self._consent.answer({(a.agent, a.permission): a.grant for a in body.answers})
