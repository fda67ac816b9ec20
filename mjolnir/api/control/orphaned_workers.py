"""Workers that no session's record accounts for."""

from typing import Literal

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import NoFields
from mjolnir.api.control.views import SessionView
from mjolnir.model.errors import Invalid
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.upkeep.orphaned_workers import OrphanedWorker, OrphanedWorkers
from mjolnir.web.handlers import typed


@frozen
class OrphanedWorkerView:
    session_id: str
    reason: Literal["no_record", "superseded"]
    running: bool | None
    title: str | None = None
    target_id: str | None = None

    @classmethod
    def of(cls, orphan: OrphanedWorker) -> "OrphanedWorkerView":
        title = orphan.label.record.title if orphan.label else None
        return cls(orphan.session_id, orphan.reason, orphan.running, title, orphan.site.target.id)


@frozen
class OrphanedWorkerList:
    workers: tuple[OrphanedWorkerView, ...]
    # By target: why its host could not be searched.
    unsearched: dict[str, str]


@frozen
class Confirmation:
    confirm: str


@frozen
class StraysResource:
    app = Klein()

    _registry: Registry
    _strays: OrphanedWorkers

    @app.route("/recover", methods=["GET"])
    @typed()
    async def scan(self) -> OrphanedWorkerList:
        """List workers whose session is not in the store, or has moved on from them."""
        return await self._list()

    @app.route("/recover/<session_id>/adopt", methods=["POST"])
    @typed()
    async def adopt(self, session_id: str, body: NoFields) -> SessionView:
        """Make such a worker a live session again, in the workspace `recovered`."""
        session = await self._registry.find(await self._strays.adopt(session_id))
        return SessionView.of(session.snapshot)

    @app.route("/recover/<session_id>/destroy", methods=["POST"])
    @typed()
    async def destroy(self, session_id: str, body: Confirmation) -> OrphanedWorkerList:
        """End such a worker and delete its checkout. `confirm` repeats its id."""
        if body.confirm != session_id:
            raise Invalid("`confirm` must repeat the id of the worker to destroy")
        await self._strays.destroy(session_id)
        return await self._list()

    async def _list(self) -> OrphanedWorkerList:
        strays, unsearched = await self._strays.scan()
        return OrphanedWorkerList(tuple(map(OrphanedWorkerView.of, strays)), unsearched)
