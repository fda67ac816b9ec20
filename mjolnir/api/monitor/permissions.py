"""Consent, on the monitor's listeners."""

from attrs import frozen

from mjolnir.api.control.permissions import ConsentAnswers, PermissionsResource
from mjolnir.monitor.consent.catalogue import TASK_ESTIMATES
from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.consent.snapshot import ConsentSnapshot
from mjolnir.web.routes import route

_TASK_ETA = "/api/v1/activation/task-eta"


@frozen
class Activation:
    task_eta_enabled: bool


@frozen
class MonitorPermissionsResource:
    _consent: Consent

    @route("GET", "/api/v1/permissions")
    async def snapshot(self) -> ConsentSnapshot:
        return await self._consent.snapshot()

    @route("POST", "/api/v1/permissions/answer")
    async def answer(self, body: ConsentAnswers) -> ConsentSnapshot:
        return await PermissionsResource(self._consent).answer(body)

    @route("POST", "/api/v1/permissions/reload")
    async def reload(self) -> ConsentSnapshot:
        await self._consent.reload()
        return await self._consent.snapshot()

    @route("GET", _TASK_ETA)
    def task_eta(self) -> Activation:
        return Activation(self._consent.is_granted(*TASK_ESTIMATES))

    @route("POST", _TASK_ETA)
    async def grant_task_eta(self) -> Activation:
        await self._consent.answer({TASK_ESTIMATES: True})
        return self.task_eta()

    @route("DELETE", _TASK_ETA)
    async def revoke_task_eta(self) -> Activation:
        await self._consent.answer({TASK_ESTIMATES: False})
        return self.task_eta()
