"""One repository's part of a REST API: reading it by pages, and only as it changes."""

from collections.abc import Awaitable, Callable
from operator import itemgetter
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from mjolnir.forges.api import Api, ApiResponse, ApiToken, Denied
from mjolnir.model.errors import Failed

T = TypeVar("T")

_PAGE_ROWS = 100
_MOST_PAGES = 100
_KEPT_ANSWERS = 200


def segment(text: str) -> str:
    return quote(text, safe="")


class RepositoryApi:
    """A token may expire, so `token` is asked at each request, and `forget` told of a refusal."""

    def __init__(
        self,
        api: Api,
        base: str,
        token: Callable[[], Awaitable[ApiToken]],
        forget: Callable[[ApiToken], None],
        size_parameter: str,
    ) -> None:
        self._size = {size_parameter: _PAGE_ROWS}
        self._api = api
        self._base = base
        self._token = token
        self._forget = forget
        self._answers: dict[str, ApiResponse] = {}

    async def get(self, path: str, parse: Callable[[Any], T], **query: object) -> T:
        return (await self._current(path, query)).read(parse)

    async def each(self, path: str, parse: Callable[[Any], T], **query: object) -> list[T]:
        """A list that comes in one answer."""
        return await self.get(path, lambda rows: list(map(parse, rows or ())), **query)

    async def pages(
        self, path: str, parse: Callable[[Any], T], within: str | None = None, **query: object
    ) -> list[T]:
        """All of a list, which may be `within` a field."""
        rows_of = itemgetter(within) if within else lambda rows: rows or ()
        found = list[T]()
        for page in range(1, _MOST_PAGES + 1):
            answer = await self._current(path, {**query, **self._size, "page": page})
            found += (rows := answer.read(lambda value: list(map(parse, rows_of(value)))))
            total = answer.headers.get("x-total-count", "")
            is_short = total.isdecimal() and len(found) < int(total)
            # A full page stays as it was, with its old headers, when another is added after it.
            if not (rows and (answer.next_page or is_short or len(rows) == _PAGE_ROWS)):
                return found
        raise Failed(f"the forge has over {_MOST_PAGES} pages of {path}")

    async def send(self, method: str, path: str, **body: object) -> ApiResponse:
        return await self._ask(path, method=method, body=body)

    async def text(self, path: str) -> str:
        content = await self._api.download(self._base, path, await self._token())
        return content.decode("utf-8-sig", "replace")

    async def _current(self, path: str, query: dict[str, object]) -> ApiResponse:
        path += f"?{urlencode(query)}" if query else ""
        known = self._answers.pop(path, None)
        answer = await self._ask(path, etag=known and known.headers["etag"])
        if known and answer.status == 304:
            answer = known
        if "etag" in answer.headers:
            self._answers[path] = answer
        if len(self._answers) > _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        return answer

    async def _ask(self, path: str, **options: Any) -> ApiResponse:
        token = await self._token()
        try:
            return await self._api.ask(self._base, self._base + path, token, **options)
        except Denied as refusal:
            if refusal.status == 401:
                self._forget(token)
            raise
