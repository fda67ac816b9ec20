"""The sessions that follow a repository, and which of its news each is sent."""

from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection

from attrs import Factory, define
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.github.relevance import News, SessionReferences, mentioned, opened_by, telling
from mjolnir.github.repositories import GitHubRepository
from mjolnir.model import codec
from mjolnir.model.errors import Refusal
from mjolnir.model.mail import Mail, from_outside, mail_id
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.pull_requests import recent_pulls
from mjolnir.store.sessions import SESSIONS
from mjolnir.store.transcript import transcript_page

_REFERENCES_SECONDS = 30
_PAGE_ITEMS = 500
# GitHub's clock is not ours.
_DRIFT_SECONDS = 60


def began(session: Session) -> float:
    return session.record.created_at_ms / 1000 - _DRIFT_SECONDS


@define
class Subscribers:
    """One session, as it listens to one repository. All that it holds can be found again."""

    _clock: IReactorTime
    _database: Database
    _jobs: Jobs
    session: Session
    _repository: GitHubRepository
    _checkout_id: str
    _references: SessionReferences = Factory(SessionReferences)
    _opened: set[int] = Factory(set)
    # Its pull requests that are followed, whose news reaches it that way.
    _followed: set[int | None] = Factory(set)
    # How far its own transcript, and each of its helpers', has been searched.
    _searched: dict[str, int] = Factory(dict)

    async def mails(self, news: Sequence[News]) -> list[tuple[str, Mail]]:
        """Each with the login of whoever wrote what it tells of."""
        recent = [each for each in news if each.published_at >= began(self.session)]
        if recent:
            await self._database.read(self._find_opened)
        if not all(each.is_comment for each in recent):
            await self._look_at_checkout()
        reasons = ((each, self._reason(each)) for each in recent)
        return [(each.author, self._mail(each, reason)) for each, reason in reasons if reason]

    def _reason(self, news: News) -> str | None:
        if news.number in self._followed:
            return None
        if news.number in self._opened:
            return f"You opened #{news.number}"
        named = None if news.is_comment else mentioned(news, self._references)
        return named and f"It names {named}"

    def _mail(self, news: News, reason: str) -> Mail:
        key = f"github:{self._repository}:{news.kind.replace(' ', '-')}:{news.serial}"
        text = from_outside(key, telling(self._repository, news, reason))
        return Mail(mail_id(self.session.id, key), self.session.id, text, wake=False)

    def _find_opened(self, db: Connection) -> None:
        self._followed = {
            each.number
            for each in recent_pulls(db, self.session.id)
            if not each.has_ended and each.repository_url.lower().endswith(f"/{self._repository}")
        }
        for each in SESSIONS.select(db, "id = ?1 OR parent_id = ?1", self.session.id):
            after = self._searched.get(each.id, 0)
            while (page := transcript_page(db, each.id, after, _PAGE_ITEMS, ["tool"])).items:
                opened = (item for call in page.items for item in opened_by(call))
                self._opened |= {number for where, number in opened if where == self._repository}
                after = self._searched[each.id] = page.next_after_seq

    async def _look_at_checkout(self) -> None:
        """One that is out of reach is judged by the last look, and holds up no other session."""
        if (environment := self.session.snapshot.environment) is not None:
            request = {"checkout": environment.checkout, "repository": self._checkout_id}
            with suppress(Refusal, TimeoutError):
                looking = self._jobs.run(environment, "references", request)
                found = await within(_REFERENCES_SECONDS, self._clock, looking)
                self._references = codec.from_json(found, SessionReferences)
