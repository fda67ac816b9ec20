"""Reading what is new in a repository's issues, pull requests and comments."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote

from attrs import evolve, frozen
from twisted.logger import Logger

from mjolnir.forges.api import Api, ApiToken, Denied
from mjolnir.github.relevance import Kind, News
from mjolnir.github.repositories import GitHubRepository
from mjolnir.store.github import ListingCursor

_MOST_PAGES = 10
_ITEMS_PER_POLL = 50
# A URL that never changes, so that its ETag holds from one poll to the next.
_NEWEST_FIRST = "direction=desc&per_page=100"
_SEEN_KEPT = 2000

_log = Logger()


@frozen
class ForgeListing:
    query: str
    parse: Callable[[Any], News]
    per_poll: int | None = None
    # Its entries are numbered when they are drafted, and appear later.
    has_drafts: bool = False


def _news(kind: Kind, serial: int, number: int, heading: str | None, raw: Any) -> News:
    # Submitting a review updates the comments that were drafted for it.
    at = raw["updated_at" if kind == "review comment" else "created_at"]
    return News(
        kind,
        serial,
        number,
        datetime.fromisoformat(at).timestamp(),
        # A deleted account is null.
        str((raw.get("user") or {}).get("login", "ghost")),
        str(raw["html_url"]),
        "\n".join(filter(None, [heading, raw.get("body")])),
    )


def _issue(raw: Any) -> News:
    kind: Kind = "pull request" if "pull_request" in raw else "issue"
    return _news(kind, int(raw["number"]), int(raw["number"]), raw["title"], raw)


def _comment(raw: Any) -> News:
    return _news("comment", int(raw["id"]), _number(raw["issue_url"]), None, raw)


def _review_comment(raw: Any) -> News:
    place = f"{raw['path']}:{raw['line']}" if raw.get("line") else raw["path"]
    return _news("review comment", int(raw["id"]), _number(raw["pull_request_url"]), place, raw)


def _number(url: str) -> int:
    return int(url.rpartition("/")[2])


LISTINGS = (
    ForgeListing(f"issues?state=all&sort=created&{_NEWEST_FIRST}", _issue, _ITEMS_PER_POLL),
    ForgeListing(f"issues/comments?sort=created&{_NEWEST_FIRST}", _comment),
    ForgeListing(f"pulls/comments?sort=updated&{_NEWEST_FIRST}", _review_comment, has_drafts=True),
)


@frozen
class ListingReader:
    _api: Api
    _base: str
    _token: ApiToken
    _repository: GitHubRepository

    def url_of(self, listing: ForgeListing) -> str:
        return f"{self._base}/repos/{self._repository}/{listing.query}"

    async def read(
        self, listing: ForgeListing, cursor: ListingCursor | None, since: float
    ) -> tuple[list[News], ListingCursor]:
        """What follows the cursor and is no older than `since`, the oldest first.

        Without a cursor nothing is new, and the one that it gives is the baseline.
        """
        url = self.url_of(listing)
        etag = cursor.etag if cursor else None
        response = await self._api.ask(self._base, url, self._token, etag=etag)
        if cursor is not None and response.status == 304:
            return [], cursor
        page = response.read(lambda rows: list(map(listing.parse, rows)))
        newest = max([cursor.newest if cursor else 0, *(each.serial for each in page)])
        reached, found = ListingCursor(url, newest, response.headers.get("etag")), dict[int, News]()
        if listing.has_drafts:
            reached = _having_seen(reached, (cursor and cursor.seen) or (), page)
        if cursor is None:
            return [], reached
        for number in range(1, _MOST_PAGES + 1):
            new = [n for n in page if not _was_read(n, cursor) and n.published_at >= since]
            found |= {each.serial: each for each in new}
            if not page or page[-1] not in new or response.next_page is None:
                break
            if number == _MOST_PAGES:
                _log.warn("{url} has over {n} new pages; the rest are skipped", url=url, n=number)
                break
            response = await self._api.ask(self._base, response.next_page, self._token)
            page = response.read(lambda rows: list(map(listing.parse, rows)))
        taken = [found[serial] for serial in sorted(found)[: listing.per_poll]]
        if len(taken) < len(found):
            reached = ListingCursor(url, taken[-1].serial, None)
        elif reached.seen is not None:
            reached = _having_seen(reached, reached.seen, taken)
        return [await self._with_head(each) for each in taken], reached

    async def can_write(self, login: str) -> bool:
        """If GitHub will not say, only the repository's owner counts."""
        if login.lower() == self._repository.owner:
            return True
        path = f"/repos/{self._repository}/collaborators/{quote(login, safe='')}/permission"
        try:
            answer = await self._api.ask(self._base, path, self._token)
        except Denied as refusal:
            if refusal.status == 401:
                raise
            return False
        # GitHub reports the role `maintain` as write, and `triage` as read.
        return answer.read(lambda found: found["permission"] in ("admin", "write"))

    async def _with_head(self, news: News) -> News:
        if news.kind == "pull request":
            # It may have been deleted, or the token may not read pull requests.
            with suppress(Denied):
                path = f"/repos/{self._repository}/pulls/{news.number}"
                answer = await self._api.ask(self._base, path, self._token)
                head = answer.read(lambda pull: f"{pull['head']['ref']} {pull['head']['sha']}")
                return evolve(news, head=head)
        return news


def _was_read(news: News, cursor: ListingCursor) -> bool:
    return news.serial <= cursor.newest if cursor.seen is None else news.serial in cursor.seen


def _having_seen(
    cursor: ListingCursor, before: Sequence[int], news: Sequence[News]
) -> ListingCursor:
    serials = dict.fromkeys([*(each.serial for each in news), *before])
    return evolve(cursor, seen=tuple(serials)[:_SEEN_KEPT])
