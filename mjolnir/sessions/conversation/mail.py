"""Delivering mail to a session exactly once, through suspends and crashes."""

from collections import Counter
from contextlib import suppress
from sqlite3 import Connection

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.concurrency import Tasks, uninterrupted
from mjolnir.model.errors import NotFound, Refusal
from mjolnir.model.mail import Mail
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.store.conversations import has_command
from mjolnir.store.database import Database
from mjolnir.store.mail import MAILS, recipients
from mjolnir.store.sessions import SESSIONS

_RETRY_SECONDS = 5


def queue_mail(db: Connection, mail: Mail) -> None:
    """Inside the write that the mail tells of. Call `MailDelivery.deliver` after it.

    It is dropped if its id has been sent before, or if its session is gone or is a shell.
    """
    can_read = SESSIONS.select(db, "id = ? AND harness_kind != 'shell'", mail.session_id)
    if can_read and not has_command(db, mail.session_id, mail.id):
        MAILS.insert(db, mail)


class MailDelivery:
    """Mail waits for a suspended session. Mail with `wake` restarts a parked helper."""

    def __init__(
        self, clock: IReactorTime, database: Database, registry: Registry, prompts: Prompts
    ) -> None:
        self._clock = clock
        self._database = database
        self._registry = registry
        self._prompts = prompts
        self._tasks = Tasks()
        # For each session that is being delivered to, how often that has been asked for.
        self._rounds: Counter[str] = Counter()

    def start(self) -> None:
        for session_id in self._database.read_at_startup(recipients):
            self.deliver(session_id)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def send(self, mail: Mail) -> None:
        """Returns once it is in the store."""
        stored = self._database.write(queue_mail, mail)
        await uninterrupted(stored.addCallback(lambda _: self.deliver(mail.session_id)))

    def deliver(self, session_id: str) -> None:
        self._rounds[session_id] += 1
        if self._rounds[session_id] == 1:
            self._tasks.start(f"the mail of {session_id}", self._deliver_all(session_id))

    async def _deliver_all(self, session_id: str) -> None:
        try:
            with suppress(NotFound):
                session, served = await self._registry.find(session_id), 0
                while served < (asked := self._rounds[session_id]):
                    try:
                        await self._deliver_waiting(session)
                        served = asked
                    except Refusal:
                        # Its mailbox or a disk is full, or it has just gone out of reach.
                        await deferLater(self._clock, _RETRY_SECONDS)
        finally:
            del self._rounds[session_id]

    async def _deliver_waiting(self, session: Session) -> None:
        mails = await self._database.read(MAILS.select, "session_id = ?", session.id)
        for mail in mails:
            await session.until(_is_reachable)
            if session.snapshot.is_gone:
                return
            if session.record.phase is Phase.PARKED and not any(each.wake for each in mails):
                # They go with the next mail that wakes it.
                return
            await self._prompts.mail(session, mail.id, mail.text, wake=mail.wake)
            await self._database.write(MAILS.delete, mail.id)


def _is_reachable(session: Snapshot) -> bool:
    return session.takes_prompts or session.is_gone or session.record.phase is Phase.PARKED
