"""Forking: a new session with another's files and conversation."""

from sqlite3 import Connection
from uuid import uuid4

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.model import codec
from mjolnir.model.attachments import AttachedFile, described, require_reader
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.model.session import Phase, fork_title
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.protocol.state import JournalState
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests
from mjolnir.sessions.lifecycle.run import new_operation
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.creator import CreatedSession
from mjolnir.sessions.starting.placements import settings_from
from mjolnir.sessions.starting.repeated_requests import KeepAnswer
from mjolnir.sessions.work.checkpoints import Checkpoints, latest
from mjolnir.sessions.work.turn_history import TurnHistory
from mjolnir.store.attachments import add_attachments
from mjolnir.store.conversations import save_conversation
from mjolnir.store.database import Database
from mjolnir.store.sessions import add_session
from mjolnir.store.transcript import copy_transcript


@frozen
class Forks:
    """A fork is resumed from its parent's checkpoint. Queued prompts and usage stay behind."""

    _clock: IReactorTime
    _database: Database
    _registry: Registry
    _checkpoints: Checkpoints
    _lifecycle_requests: LifecycleRequests
    _runner: Runner
    _history: TurnHistory

    async def fork(
        self,
        parent: Session,
        wanted: Destination,
        title: str | None,
        prompt: str | None,
        files: tuple[AttachedFile, ...],
        before_turn_id: int | None,
        keep: KeepAnswer,
    ) -> CreatedSession:
        plan = await self._lifecycle_requests.plan(parent, wanted)
        require_reader(plan["to"]["harness_kind"], files)
        if before_turn_id is not None:
            point = await self._history.before(parent, before_turn_id)
            plan |= {"point": codec.to_json(point), "text": f"Forked before turn {before_turn_id}."}
        await (
            await self._runner.side_operation(parent, "checkpoint", {"for_fork": True})
        ).outcome()
        if not latest(parent).checkout["repositories"]:
            raise Conflict("a directory without Git is only ever used in place, so it has no copy")
        if not title:
            taken = {each.record.title for each in await self._registry.snapshots()}
            title = fork_title(parent.record.title, prompt, taken)
        return await uninterrupted(self._begin(parent, plan, title, prompt, files, keep))

    async def _begin(
        self,
        parent: Session,
        plan: Json,
        title: str,
        prompt: str | None,
        files: tuple[AttachedFile, ...],
        keep: KeepAnswer,
    ) -> CreatedSession:
        fork_id, now, earlier = uuid4().hex, now_ms(self._clock), parent.snapshot.conversation
        checkpoint = evolve(latest(parent), borrowed=True)
        record = evolve(
            parent.record,
            id=fork_id,
            title=title,
            phase=Phase.RESUMING,
            created_at_ms=now,
            updated_at_ms=now,
            environment_id=None,
            first_prompt=prompt,
            first_attachments=described(files),
            checkpoint=checkpoint,
            error=None,
            upgrade=None,
            lost_work=None,
            before_sync=None,
            landed=parent.record.landed and evolve(parent.record.landed, ordinal=-1),
            **settings_from(plan["to"]),
        )
        conversation = Conversation(
            JournalState(ordinal=checkpoint.frontier),
            turn_count=earlier.turn_count,
            cleared_at=earlier.cleared_at,
            last_message_id=earlier.last_message_id,
            abandoned=earlier.abandoned,
        )
        arrival = new_operation(
            "fork" if "point" in plan else "resume", {**plan, "from": plan["to"]}
        )
        through = plan["point"]["position"] - 1 if "point" in plan else conversation.cursor

        def store(db: Connection) -> None:
            add_session(db, record, arrival)
            keep(db, CreatedSession(fork_id, None))
            save_conversation(db, fork_id, conversation)
            copy_transcript(db, parent.id, fork_id, through)
            add_attachments(db, fork_id, files)
            self._checkpoints.lend(db, parent.id, fork_id, checkpoint.file)

        try:
            await self._database.write(store)
        except Refusal:
            await self._checkpoints.remove_archives(fork_id)
            raise
        session = self._registry.load(Snapshot(record, conversation, None))
        self._runner.carry_on(session, [arrival])
        return CreatedSession(fork_id, None)
