"""Workers that no session's record accounts for."""

from typing import Literal

from attrs import frozen

from mjolnir.api.control.prompts import NoFields
from mjolnir.api.control.views import SessionView
from mjolnir.model.errors import Invalid
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.strays import Stray, Strays
from mjolnir.web.routes import route


@frozen
class StrayView:
    session_id: str
    reason: Literal["no_record", "superseded"]
    running: bool | None
    title: str | None = None
    target_id: str | None = None

    @classmethod
    def of(cls, stray: Stray) -> "StrayView":
        known = (stray.label.record.title, stray.label.environment.target_id) if stray.label else ()
        return cls(stray.session_id, stray.reason, stray.running, *known)


@frozen
class StrayList:
    workers: tuple[StrayView, ...]


@frozen
class Confirmation:
    confirm: str


@frozen
class StraysResource:
    _registry: Registry
    _strays: Strays

    @route("GET", "/recover")
    async def scan(self) -> StrayList:
        """List workers whose session is not in the store, or has moved on from them."""
        return StrayList(tuple(map(StrayView.of, await self._strays.scan())))

    @route("POST", "/recover/<session_id>/adopt")
    async def adopt(self, session_id: str, body: NoFields) -> SessionView:
        """Make such a worker a live session again, in the workspace `recovered`."""
        session = await self._registry.find(await self._strays.adopt(session_id))
        return SessionView.of(session.snapshot)

    @route("POST", "/recover/<session_id>/destroy")
    async def destroy(self, session_id: str, body: Confirmation) -> StrayList:
        """End such a worker and delete its checkout. `confirm` repeats its id."""
        if body.confirm != session_id:
            raise Invalid("`confirm` must repeat the id of the worker to destroy")
        await self._strays.destroy(session_id)
        return await self.scan()
