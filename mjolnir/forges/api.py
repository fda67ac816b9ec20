"""Asking a forge's REST API: its headers, redirects, refusals and rate limits."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import orjson
from attrs import field, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir import __version__
from mjolnir.concurrency import within
from mjolnir.model.errors import Conflict, Failed, Unavailable
from mjolnir.system.pauses import time_left

T = TypeVar("T")

_HEADERS = {
    "Accept": "application/json",
    "User-Agent": f"Mjolnir/{__version__}",
    # The other forges ignore it.
    "X-GitHub-Api-Version": "2022-11-28",
}
_ANSWER_SECONDS = 30
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 3
_SHORTEST_HOLD_SECONDS = 60
_LONGEST_HOLD_SECONDS = 3600
_NEXT = re.compile(r'<([^<>]+)>;\s*rel="next"')


@frozen
class ApiToken:
    secret: str = field(repr=False)
    # Whose rate limit it draws on.
    account: str


@frozen
class ApiResponse:
    status: int
    # By their names in lower case.
    headers: Mapping[str, str]
    body: bytes = field(repr=False)

    def read(self, parse: Callable[[Any], T]) -> T:
        try:
            return parse(orjson.loads(self.body))
        except (ValueError, TypeError, LookupError, AttributeError):
            # Nothing of it is quoted, since it may hold a token.
            raise Failed("the forge's answer is not in the form that it documents") from None

    @property
    def next_page(self) -> str | None:
        found = _NEXT.search(self.headers.get("link", ""))
        return found and found[1]


Send = Callable[[str, str, Mapping[str, str], bytes | None], Awaitable[ApiResponse]]


class Denied(Conflict):
    """The forge understood the request, and refused it."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, clock: IReactorTime, send: Send) -> None:
        self._clock = clock
        self._send = send
        # For each account: when it may ask again, and how long it last waited.
        self._holds: dict[str, tuple[float, float]] = {}

    async def ask(
        self,
        base: str,
        path: str,
        token: ApiToken,
        *,
        body: object = None,
        etag: str | None = None,
        method: str | None = None,
    ) -> ApiResponse:
        """By default a GET, or with `body` a POST. `path` is below `base`, or is a whole URL."""
        headers = {"If-None-Match": etag} if etag else {}
        headers |= {} if body is None else {"Content-Type": "application/json"}
        method = method or ("GET" if body is None else "POST")
        url = base + path if path.startswith("/") else path
        for _ in range(_MOST_REDIRECTS + 1):
            if not _is_at(base, url):
                raise Failed(f"the forge pointed away from {base}, where its token is not sent")
            response = await self._exchange(method, url, token, headers | _bearer(token), body)
            if response.status not in _REDIRECTS:
                return _checked(response, url, token)
            url = urljoin(url, response.headers.get("location", ""))
        raise Failed(f"the forge redirected {path} more than {_MOST_REDIRECTS} times")

    async def download(self, base: str, path: str, token: ApiToken) -> bytes:
        """A file that the forge may keep on another host, which is not sent the token."""
        url = base + path
        response = await self._exchange("GET", url, token, _bearer(token), None)
        if response.status in _REDIRECTS:
            url = urljoin(url, response.headers.get("location", ""))
            if not (_is_at(base, url) or url.startswith("https://")):
                raise Failed(f"the forge keeps {path} at an address that is not https://")
            headers = _bearer(token) if _is_at(base, url) else {}
            response = await self._exchange("GET", url, token, headers, None)
        return _checked(response, url, token).body

    async def _exchange(
        self, method: str, url: str, token: ApiToken, headers: Mapping[str, str], body: object
    ) -> ApiResponse:
        async def send() -> ApiResponse:
            content = None if body is None else orjson.dumps(body)
            return await self._send(method, url, {**_HEADERS, **headers}, content)

        self._require_allowance(token)
        try:
            response = await within(_ANSWER_SECONDS, self._clock, send())
        except TimeoutError:
            raise Unavailable(
                f"{without_query(url)} did not answer in {_ANSWER_SECONDS} s"
            ) from None
        now, (_, waited) = self._clock.seconds(), self._holds.pop(token.account, (0, 0))
        if (seconds := _hold_seconds(response, now, waited)) is not None:
            seconds = min(max(seconds, 1), _LONGEST_HOLD_SECONDS)
            self._holds[token.account] = now + seconds, seconds
        if response.status in (403, 429):
            self._require_allowance(token)
        return response

    def _require_allowance(self, token: ApiToken) -> None:
        ends_at, _ = self._holds.get(token.account, (0, 0))
        if time_left(ends_at, self._clock.seconds(), _LONGEST_HOLD_SECONDS):
            raise Unavailable(f"the rate limit for {token.account} is used up for now")


def _bearer(token: ApiToken) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.secret}"}


def _is_at(base: str, url: str) -> bool:
    return urlsplit(url.lower())[:2] == urlsplit(base.lower())[:2]


def without_query(url: str) -> str:
    """The query of a signed link is a secret."""
    return url.partition("?")[0]


def _hold_seconds(response: ApiResponse, now: float, waited: float) -> float | None:
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - now
    if response.status == 429 or (response.status == 403 and b"rate limit" in response.body):
        return max(_SHORTEST_HOLD_SECONDS, 2 * waited)
    return None


def _checked(response: ApiResponse, url: str, token: ApiToken) -> ApiResponse:
    if response.status < 300 or response.status == 304:
        return response
    try:
        said = response.read(_complaint)
    except Failed:
        said = "no reason was given"
    said = " ".join(said.replace(token.secret, "[redacted]").split())[:300]
    message = f"{urlsplit(url).netloc} answered {response.status} for {urlsplit(url).path}: {said}"
    raise Unavailable(message) if response.status >= 500 else Denied(message, response.status)


def _complaint(error: Any) -> str:
    """GitHub's message may say only that validation failed."""
    details = (each.get("message") for each in error.get("errors") or () if isinstance(each, dict))
    return ": ".join(map(str, filter(None, [error.get("message") or error["error"], *details])))
