"""Routes for workers that no session's record accounts for."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import session_view
from mjolnir.model.errors import Invalid
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.upkeep.orphaned_workers import OrphanedWorker, OrphanedWorkers
from mjolnir.shapes.lifecycle import Confirmation, OrphanedWorkerList, OrphanedWorkerView
from mjolnir.shapes.sessions import NoFields, SessionView
from mjolnir.web.handlers import typed


def orphaned_worker_view(orphan: OrphanedWorker) -> OrphanedWorkerView:
    title = orphan.label.record.title if orphan.label else None
    return OrphanedWorkerView(
        orphan.session_id, orphan.reason, orphan.running, title, orphan.site.target.id
    )


@frozen
class OrphanedWorkersResource:
    app = Klein()

    _registry: Registry
    _orphans: OrphanedWorkers

    @app.route("/recover", methods=["GET"])
    @typed()
    async def scan(self) -> OrphanedWorkerList:
        """List workers whose session is not in the store, or has moved on from them."""
        return await self._list()

    @app.route("/recover/<session_id>/adopt", methods=["POST"])
    @typed()
    async def adopt(self, session_id: str, body: NoFields) -> SessionView:
        """Make such a worker a live session again, in the workspace `recovered`."""
        session = await self._registry.find(await self._orphans.adopt(session_id))
        return session_view(session.snapshot)

    @app.route("/recover/<session_id>/destroy", methods=["POST"])
    @typed()
    async def destroy(self, session_id: str, body: Confirmation) -> OrphanedWorkerList:
        """End such a worker and delete its checkout. `confirm` repeats its id."""
        if body.confirm != session_id:
            raise Invalid("`confirm` must repeat the id of the worker to destroy")
        await self._orphans.destroy(session_id)
        return await self._list()

    async def _list(self) -> OrphanedWorkerList:
        orphans, unsearched = await self._orphans.scan()
        return OrphanedWorkerList(tuple(map(orphaned_worker_view, orphans)), unsearched)
