"""One poll of one repository."""

from collections.abc import Sequence
from sqlite3 import Connection

from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from mjolnir.concurrency import uninterrupted
from mjolnir.config.features import GitHub
from mjolnir.forges.api import Api, Denied
from mjolnir.github.listings import LISTINGS, ForgeListing, ListingReader
from mjolnir.github.repositories import GitHubRepository
from mjolnir.github.subscribers import Subscribers, began
from mjolnir.github.tokens import GitHubTokens
from mjolnir.model.errors import Refusal
from mjolnir.model.mail import Mail
from mjolnir.sessions.conversation.mail import MailDelivery, queue_mail
from mjolnir.store.database import Database
from mjolnir.store.github import CURSORS, ListingCursor

_log = Logger()


class Poller:
    """A cursor moves in the same write as the mail for what it passed."""

    def __init__(
        self, database: Database, api: Api, tokens: GitHubTokens, mail: MailDelivery
    ) -> None:
        self._database = database
        self._api = api
        self._tokens = tokens
        self._mail = mail
        # GitHub asks its clients for one request at a time.
        self._asking = DeferredLock()
        self._problems: dict[GitHubRepository, list[str]] = {}

    async def poll(
        self, config: GitHub, repository: GitHubRepository, told: Sequence[Subscribers]
    ) -> bool:
        """False if there is no token to poll with. A problem is logged once while it lasts."""
        problems = []
        try:
            if (token := await self._tokens.for_daemon(config, [repository])) is None:
                return False
            reader = ListingReader(self._api, config.watch.api_base, token, repository)
            for listing in LISTINGS:
                try:
                    await self._read(reader, listing, told)
                except Denied as refusal:
                    if refusal.status == 401:
                        self._tokens.forget(token)
                        raise
                    problems.append(str(refusal))
        except Refusal as error:
            problems.append(str(error))
        for problem in set(problems) - set(self._problems.get(repository, ())):
            _log.warn("Watching {name} failed: {problem}", name=str(repository), problem=problem)
        self._problems[repository] = problems
        return True

    async def _read(
        self, reader: ListingReader, listing: ForgeListing, told: Sequence[Subscribers]
    ) -> None:
        stored = await self._database.read(CURSORS.select, "id = ?", reader.url_of(listing))
        cursor, since = next(iter(stored), None), min(began(each.session) for each in told)
        async with self._asking:
            news, reached = await reader.read(listing, cursor, since)
        if reached != cursor:
            relevant = [mail for each in told for mail in await each.mails(news)]
            async with self._asking:
                authors = {author for author, _ in relevant}
                writers = {author for author in authors if await reader.can_write(author)}
            mails = [mail for author, mail in relevant if author in writers]
            await uninterrupted(self._database.write(_advance, reached, mails))
            for session_id in {mail.session_id for mail in mails}:
                self._mail.deliver(session_id)


def _advance(db: Connection, cursor: ListingCursor, mails: Sequence[Mail]) -> None:
    CURSORS.insert(db, cursor)
    for mail in mails:
        queue_mail(db, mail)
