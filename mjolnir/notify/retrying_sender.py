"""Posting to another server, with a few retries if it is away or busy."""

from collections.abc import Awaitable, Mapping, Sequence
from typing import Protocol

from attrs import field, frozen
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.web.http import stringToDatetime

from mjolnir.model.errors import Unavailable

PAUSES = (5, 30, 120)
LONGEST_PAUSE = 3600


@frozen
class PostRequest:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    body: bytes
    public_only: bool = False


@frozen
class PostAnswer:
    status: int
    retry_after: str = ""

    def pause_asked(self, now: float) -> float:
        """`Retry-After` is seconds or a date. One that is neither asks for nothing."""
        if self.retry_after.isdecimal():
            return float(self.retry_after)
        try:
            return float(stringToDatetime(self.retry_after.encode())) - now
        except (ValueError, IndexError, OverflowError):
            return 0


class PostFunction(Protocol):
    def __call__(self, post_request: PostRequest, /) -> Awaitable[PostAnswer]:
        """Raises `Unavailable` if nothing was sent, and otherwise `Failed`."""


@frozen
class RetryingSender:
    _clock: IReactorTime
    _post: PostFunction

    async def deliver(self, post_request: PostRequest, pauses: Sequence[float]) -> int:
        """The last status. What may have arrived is never sent again, and nothing is sent early."""
        for pause in pauses:
            try:
                answer = await self._post(post_request)
            except Unavailable:
                pass
            else:
                pause = max(pause, answer.pause_asked(self._clock.seconds()))
                if (answer.status != 429 and answer.status < 500) or pause > LONGEST_PAUSE:
                    return answer.status
            await deferLater(self._clock, pause)
        return (await self._post(post_request)).status
