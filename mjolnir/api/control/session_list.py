"""The list of sessions, in which one that has ended is read and rendered only once."""

from orjson import Fragment

from mjolnir.api.control.views import session_view
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.annotations import unread
from mjolnir.shapes.sessions import SessionList, SessionQuery
from mjolnir.store.database import Database
from mjolnir.store.sessions import newest_sessions
from mjolnir.web.rendering import render


class SessionLister:
    def __init__(self, database: Database, registry: Registry) -> None:
        self._database = database
        self._registry = registry
        # With the time of the record's last change.
        self._at_rest: dict[str, tuple[int, Fragment]] = {}

    async def list(self, query: SessionQuery) -> SessionList:
        changed_at = await self._database.read(
            newest_sessions, query.workspace_id, query.all, query.limit
        )
        views = {
            each: kept[1]
            for each, at in changed_at.items()
            if (kept := self._at_rest.get(each)) and kept[0] == at
        }
        loaded = {each.id: each.snapshot for each in self._registry.in_memory()}
        stored = [each for each in changed_at if each not in views and each not in loaded]
        sessions = await self._registry.with_ids(stored) if stored else []
        for each in [*sessions, *(loaded[each] for each in loaded.keys() & changed_at.keys())]:
            views[each.record.id] = view = Fragment(render(session_view(each, detail=False)))
            if each.is_at_rest and each.record.id not in loaded:
                self._at_rest[each.record.id] = (each.record.updated_at_ms, view)
        if query.workspace_id is None and query.limit is None:
            self._at_rest = {each: kept for each, kept in self._at_rest.items() if each in views}
        return SessionList(unread([views[each] for each in changed_at if each in views]))
