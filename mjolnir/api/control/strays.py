"""Workers that no session's record accounts for."""

from typing import Literal

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import NoFields
from mjolnir.api.control.views import SessionView
from mjolnir.model.errors import Invalid
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.strays import Stray, Strays
from mjolnir.web.handlers import typed


@frozen
class StrayView:
    session_id: str
    reason: Literal["no_record", "superseded"]
    running: bool | None
    title: str | None = None
    target_id: str | None = None

    @classmethod
    def of(cls, stray: Stray) -> "StrayView":
        title = stray.label.record.title if stray.label else None
        return cls(stray.session_id, stray.reason, stray.running, title, stray.site.target.id)


@frozen
class StrayList:
    workers: tuple[StrayView, ...]
    # By target: why its host could not be searched.
    unsearched: dict[str, str]


@frozen
class Confirmation:
    confirm: str


@frozen
class StraysResource:
    app = Klein()

    _registry: Registry
    _strays: Strays

    @app.route("/recover", methods=["GET"])
    @typed()
    async def scan(self) -> StrayList:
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
    async def destroy(self, session_id: str, body: Confirmation) -> StrayList:
        """End such a worker and delete its checkout. `confirm` repeats its id."""
        if body.confirm != session_id:
            raise Invalid("`confirm` must repeat the id of the worker to destroy")
        await self._strays.destroy(session_id)
        return await self._list()

    async def _list(self) -> StrayList:
        strays, unsearched = await self._strays.scan()
        return StrayList(tuple(map(StrayView.of, strays)), unsearched)
