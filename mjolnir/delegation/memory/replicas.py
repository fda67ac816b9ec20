"""Each session edits its own copy of a document, and each edit is merged back at once."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from weakref import WeakValueDictionary

from attrs import Factory, frozen
from twisted.internet.defer import DeferredLock

from mjolnir.concurrency import InThread, uninterrupted
from mjolnir.delegation.memory.documents import CONFLICTS, DOCUMENT_BYTES, Documents, plain
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.sessions.agent_tools import ToolCall
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.memory import answer_to, record_edit, replica_of, set_replica


@frozen
class EditOutcome:
    replica: str | None
    answer: str


# It is given the session's replica and the stored text. Either is None if there is none.
Edit = Callable[[str | None, str | None], Awaitable[EditOutcome]]


@frozen
class Memory:
    """A replica is what its session last read or wrote, and so the base of its next edit."""

    _projects_directory: Path
    _database: Database
    _jobs: Jobs
    _in_thread: InThread
    _locks: WeakValueDictionary[str, DeferredLock] = Factory(WeakValueDictionary)

    def documents(self, session: Session) -> Documents:
        return Documents(self._projects_directory / session.record.project.key / "memory")

    async def sizes(self, session: Session) -> dict[str, int]:
        async with self._lock(session):
            return await self._in_thread(self.documents(session).sizes)

    async def opening(self, session: Session) -> str:
        return await self._in_thread(self.documents(session).opening)

    async def read(self, session: Session, name: str, afresh: bool) -> str:
        async with self._lock(session):
            if afresh or (text := await self._database.read(replica_of, session.id, name)) is None:
                text = await self._in_thread(self.documents(session).read, name)
                await self._database.write(set_replica, session.id, name, text)
        if text is None:
            raise NotFound(f"the project's memory has no {name}")
        return text

    async def write(self, call: ToolCall, name: str, rewrite: Callable[[str], str]) -> str:
        async def edit(replica: str | None, stored: str | None) -> EditOutcome:
            text = plain(rewrite(replica or ""))
            if len(text.encode()) > DOCUMENT_BYTES:
                raise Conflict(f"a document has at most {DOCUMENT_BYTES} bytes; split it")
            if stored is None or stored in (replica, text):
                await self._in_thread(self.documents(call.session).write, {name: text})
                return EditOutcome(text, "Saved.")
            if replica is None:
                raise Conflict(f"{name} exists; read it before you change it")
            return EditOutcome(text, await self._merge(call, name, replica, stored, text))

        return await self._once(call, name, edit)

    async def delete(self, call: ToolCall, name: str) -> str:
        async def edit(replica: str | None, stored: str | None) -> EditOutcome:
            if stored not in (None, replica):
                raise Conflict(f"{name} holds what you have not seen; read it before you delete it")
            await self._in_thread(self.documents(call.session).delete, name)
            return EditOutcome(None, "Deleted.")

        return await self._once(call, name, edit)

    async def _merge(self, call: ToolCall, name: str, base: str, stored: str, edited: str) -> str:
        request = {"base": base, "stored": stored, "edited": edited}
        merged = await self._jobs.run(None, "merge_texts", request)
        kept = f"{CONFLICTS}/{call.new_id[:8]}-{Path(name).name[-50:]}"
        # The losing edit first, so that a crash between the two loses neither.
        losing = {kept: edited} if merged["has_loser"] else {}
        await self._in_thread(self.documents(call.session).write, losing | {name: merged["text"]})
        if not losing:
            return "Saved, and merged with what others have changed since you read it."
        return (
            f"Others changed the same lines first, and theirs stand. The rest is saved, and your "
            f"whole version is kept as {kept}. Read both, settle {name}, and delete that copy."
        )

    async def _once(self, call: ToolCall, name: str, edit: Edit) -> str:
        """An edit that a crash kept from being recorded merges into its own result unchanged."""
        session = call.session

        async def perform() -> str:
            if answer := await self._database.read(answer_to, session.id, call.id):
                return answer
            replica = await self._database.read(replica_of, session.id, name)
            stored = await self._in_thread(self.documents(session).read, name)
            done = await edit(replica, stored)
            await self._database.write(
                record_edit, session.id, call.id, name, done.replica, done.answer
            )
            return done.answer

        async with self._lock(session):
            return await uninterrupted(perform())

    def _lock(self, session: Session) -> DeferredLock:
        return self._locks.setdefault(session.record.project.key, DeferredLock())
