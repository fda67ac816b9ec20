"""Reading what is new in a repository's issues, pull requests and comments."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from attrs import evolve, frozen
from twisted.logger import Logger

from mjolnir.github.api import Api, Denied, Token
from mjolnir.github.relevance import Kind, News
from mjolnir.github.repositories import Repository
from mjolnir.store.github import Cursor

_MOST_PAGES = 10
_ITEMS_PER_POLL = 50
# A URL that never changes, so that its ETag holds from one poll to the next.
_NEWEST_FIRST = "sort=created&direction=desc&per_page=100"

_log = Logger()


@frozen
class Listing:
    query: str
    parse: Callable[[Any], News]
    per_poll: int | None = None


def _news(kind: Kind, serial: int, number: int, heading: str | None, raw: Any) -> News:
    return News(
        kind,
        serial,
        number,
        datetime.fromisoformat(raw["created_at"]).timestamp(),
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
    Listing(f"issues?state=all&{_NEWEST_FIRST}", _issue, _ITEMS_PER_POLL),
    Listing(f"issues/comments?{_NEWEST_FIRST}", _comment),
    Listing(f"pulls/comments?{_NEWEST_FIRST}", _review_comment),
)


@frozen
class Reader:
    _api: Api
    _base: str
    _token: Token
    _repository: Repository

    def url_of(self, listing: Listing) -> str:
        return f"{self._base}/repos/{self._repository}/{listing.query}"

    async def read(
        self, listing: Listing, cursor: Cursor | None, since: float
    ) -> tuple[list[News], Cursor]:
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
        reached, found = Cursor(url, newest, response.headers.get("etag")), dict[int, News]()
        if cursor is None:
            return [], reached
        for number in range(1, _MOST_PAGES + 1):
            new = [n for n in page if n.serial > cursor.newest and n.created_at >= since]
            found |= {each.serial: each for each in new}
            if len(new) < len(page) or response.next_page is None:
                break
            if number == _MOST_PAGES:
                _log.warn("{url} has over {n} new pages; the rest are skipped", url=url, n=number)
                break
            response = await self._api.ask(self._base, response.next_page, self._token)
            page = response.read(lambda rows: list(map(listing.parse, rows)))
        taken = [found[serial] for serial in sorted(found)[: listing.per_poll]]
        if len(taken) < len(found):
            reached = Cursor(url, taken[-1].serial, None)
        return [await self._with_head(each) for each in taken], reached

    async def _with_head(self, news: News) -> News:
        if news.kind == "pull request":
            # It may have been deleted, or the token may not read pull requests.
            with suppress(Denied):
                path = f"/repos/{self._repository}/pulls/{news.number}"
                answer = await self._api.ask(self._base, path, self._token)
                head = answer.read(lambda pull: f"{pull['head']['ref']} {pull['head']['sha']}")
                return evolve(news, head=head)
        return news
