"""Importing: a suspended session made from a conversation that began elsewhere."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection

from attrs import evolve, frozen

from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.transcript import TranscriptPart
from mjolnir.protocol.state import JournalState
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.run import new_operation
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.creator import Draft
from mjolnir.store.conversations import save_conversation
from mjolnir.store.creations import drop_creation
from mjolnir.store.database import Database
from mjolnir.store.sessions import add_session
from mjolnir.store.transcript import add_part


@frozen
class ImportedConversation:
    native_id: str
    # Their ordinals rise from 1.
    parts: Sequence[TranscriptPart]
    # The agent must go on in a copy that has another id.
    borrowed: bool = False
    # The transcript that stays as it is, while a copy with the same id goes on.
    spared: str | None = None


@frozen
class Imports:
    _database: Database
    _registry: Registry
    _runner: Runner

    async def make(
        self, draft: Draft, past: ImportedConversation, also: Callable[[Connection], None]
    ) -> None:
        """Returns once the session is suspended. One that cannot be made is destroyed."""
        record = evolve(draft.record, phase=Phase.SUSPENDING)
        conversation = Conversation(
            JournalState(past.parts[-1].ordinal, native_id=past.native_id, prompted=True),
            turn_count=sum(part.role == "user" for part in past.parts),
        )
        protection = {"borrowed": past.borrowed, "spared": past.spared}
        operation = new_operation("import", {"site": draft.site.to_json(), **protection})

        def store(db: Connection) -> None:
            add_session(db, record, operation)
            also(db)
            save_conversation(db, record.id, conversation)
            for part in past.parts:
                add_part(db, record.id, part)

        await self._database.write(store)
        session = self._registry.load(Snapshot(record, conversation, None))
        self._runner.carry_on(session, [operation])
        await self.see_through(record.id)

    async def see_through(self, session_id: str) -> None:
        """Wait for an import that is under way, which an earlier daemon may have begun."""
        session = self._registry.loaded(session_id)
        if session is None or not (runs := self._runner.under_way(session)):
            return
        try:
            if runs[0].operation.kind == "import":
                await runs[0].outcome()
        except Refusal:
            if session.record.phase is Phase.FAILED:
                # So that the same request can be tried again.
                await self._database.write(drop_creation, session_id)
                await (await self._runner.request(session, Lifecycle.destroy)).outcome()
            raise
