"""The memory of a session's project."""

from attrs import frozen
from klein import Klein

from mjolnir.delegation.memory.extension import has_memory
from mjolnir.delegation.memory.replicas import Memory
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class MemoryDocument:
    path: str
    bytes: int


@frozen
class MemoryView:
    """`directory` is on the daemon's machine. `enabled` says whether this session is given it."""

    session_id: str
    enabled: bool
    directory: str
    documents: tuple[MemoryDocument, ...]


@frozen
class MemoryResource:
    app = Klein()

    _registry: Registry
    _memory: Memory

    @app.route("/sessions/<session_id>/memory", methods=["GET"])
    @typed()
    async def memory(self, session_id: str) -> MemoryView:
        """List the documents in the memory of the session's project, and say where they are."""
        session = await self._registry.find(session_id)
        sizes = await self._memory.sizes(session)
        return MemoryView(
            session.id,
            has_memory(session.record),
            str(self._memory.documents(session).directory),
            tuple(MemoryDocument(*each) for each in sizes.items()),
        )
