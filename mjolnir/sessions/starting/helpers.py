"""Starting, parking and stopping sessions that work in another's environment."""

from collections.abc import Callable
from sqlite3 import Connection

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.config import Profile
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Conflict
from mjolnir.model.helpers import Helper
from mjolnir.model.session import Phase, SessionRecord
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.lifecycle.machine import Input, Lifecycle
from mjolnir.sessions.lifecycle.run import Run, new_operation
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.sessions import SESSIONS, add_session


@frozen
class NewHelper:
    # 32 hexadecimal digits, such as a tool call's `new_id`.
    id: str
    helper: Helper
    title: str
    prompt: str
    profile: Profile
    model: str | None = None
    effort: str | None = None


@frozen
class Helpers:
    """A helper has no checkpoint. It is dismissed when its parent is suspended or moved."""

    _clock: IReactorTime
    _database: Database
    _registry: Registry
    _runner: Runner

    async def start(
        self,
        parent: Session,
        new: NewHelper,
        also: Callable[[Connection], object] = lambda db: None,
    ) -> Session:
        """Returns once it is in the store, with whatever `also` writes. It starts afterwards."""
        if parent.record.helper is not None:
            raise Conflict("a sub-agent cannot have sub-agents of its own")
        # Its agent can be at work a moment before the operation that started it has ended.
        await parent.until(lambda now: not now.record.phase.is_starting)
        if not parent.record.phase.is_live:
            raise Conflict(f"this session is {parent.record.phase.description}")
        return await uninterrupted(self._begin(parent, new, also))

    async def of(self, parent: Session, role: str | None = None) -> list[Session]:
        """The oldest first, including those that have stopped."""
        return [
            each
            for each in await self._registry.helpers(parent.id)
            if each.record.helper and role in (None, each.record.helper.role)
        ]

    async def park(self, helper: Session) -> Run:
        """Stop its processes until the next prompt. It is `Postponed` if there is one already."""
        return await self._runner.request(helper, Lifecycle.park)

    async def wake(self, helper: Session) -> Run:
        return await self._runner.request(helper, Lifecycle.wake)

    async def dismiss(self, helper: Session) -> Run:
        """Stop it for good. Its transcript stays."""
        return await self._runner.request(helper, Lifecycle.dismiss)

    async def dismiss_all(self, parent: Session) -> None:
        present = [each for each in await self.of(parent) if each.snapshot.environment]
        for run in [await self._runner.request(each, _leaving(each)) for each in present]:
            await run.outcome()

    async def destroy_all(self, parent: Session, given: Input = Lifecycle.destroy) -> None:
        helpers = await self.of(parent)
        for run in [await self._runner.request(each, given) for each in helpers]:
            await run.outcome()

    async def _begin(
        self, parent: Session, new: NewHelper, also: Callable[[Connection], object]
    ) -> Session:
        now, theirs, environment = now_ms(self._clock), parent.record, parent.environment
        record = SessionRecord(
            id=new.id,
            workspace_id=theirs.workspace_id,
            title=new.title,
            profile_id=new.profile.id,
            harness_kind=new.profile.kind,
            target_id=theirs.target_id,
            bundle_id=theirs.bundle_id,
            project=theirs.project,
            start=theirs.start,
            phase=Phase.CREATING,
            created_at_ms=now,
            updated_at_ms=now,
            environment_id=environment.id,
            first_prompt=new.prompt,
            options=theirs.options.for_helper,
            parent_id=parent.id,
            helper=new.helper,
        )
        joining = new_operation("join", {"model": new.model, "effort": new.effort})

        def store(db: Connection) -> bool:
            if SESSIONS.select(db, "id = ?", new.id):
                return False
            is_there = "id = ? AND phase = ? AND environment_id = ?"
            if not SESSIONS.select(db, is_there, parent.id, Phase.RUNNING, environment.id):
                raise Conflict("this session is no longer live")
            add_session(db, record, joining)
            also(db)
            return True

        if not await self._database.write(store):
            return await self._registry.find(new.id)
        session = self._registry.load(Snapshot(record, Conversation(), environment))
        self._runner.carry_on(session, [joining])
        return session


def _leaving(helper: Session) -> Input:
    """One that is being destroyed is waited for."""
    return Lifecycle.destroy if helper.record.phase is Phase.DESTROYING else Lifecycle.dismiss
