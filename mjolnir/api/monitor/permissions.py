"""Routes for consent and for agents' hooks, on the monitor's listeners."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.permissions import record_answers
from mjolnir.monitor.consent.permissions import TASK_ESTIMATES
from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.hooks.service import MAX_PAYLOAD_BYTES, HookService
from mjolnir.shapes.permissions import ConsentAnswers, ConsentSnapshot
from mjolnir.web.handlers import typed

_TASK_ETA = "/api/v1/activation/task-eta"


@frozen
class Activation:
    task_eta_enabled: bool


@frozen
class MonitorPermissionsResource:
    app = Klein()

    _consent: Consent

    @app.route("/api/v1/permissions", methods=["GET"])
    @typed()
    async def snapshot(self) -> ConsentSnapshot:
        return await self._consent.snapshot()

    @app.route("/api/v1/permissions/answer", methods=["POST"])
    @typed()
    async def answer(self, body: ConsentAnswers) -> ConsentSnapshot:
        return await record_answers(self._consent, body)

    @app.route("/api/v1/permissions/reload", methods=["POST"])
    @typed()
    async def reload(self) -> ConsentSnapshot:
        await self._consent.reload()
        return await self._consent.snapshot()

    @app.route(_TASK_ETA, methods=["GET"])
    @typed()
    def task_eta(self) -> Activation:
        return Activation(self._consent.is_granted(*TASK_ESTIMATES))

    @app.route(_TASK_ETA, methods=["POST"])
    @typed()
    async def grant_task_eta(self) -> Activation:
        await self._consent.answer({TASK_ESTIMATES: True})
        return Activation(True)

    @app.route(_TASK_ETA, methods=["DELETE"])
    @typed()
    async def revoke_task_eta(self) -> Activation:
        await self._consent.answer({TASK_ESTIMATES: False})
        return Activation(False)


@frozen
class MonitorHooksResource:
    app = Klein()

    _hook_service: HookService

    @app.route("/api/v1/hooks/<path:receiver>", methods=["POST"])
    @typed(limit=MAX_PAYLOAD_BYTES)
    async def hook(self, receiver: str, body: bytes) -> None:
        await self._hook_service.receive(receiver, body)
