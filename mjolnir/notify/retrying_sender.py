"""Posting to another server, with a few retries if it is away or busy."""

from collections.abc import Awaitable, Mapping, Sequence
from typing import Protocol

from attrs import field, frozen
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.model.errors import Unavailable

PAUSES = (5, 30, 120)


@frozen
class PostRequest:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    body: bytes
    public_only: bool = False


class PostFunction(Protocol):
    def __call__(self, post_request: PostRequest, /) -> Awaitable[int]:
        """The status. Raises `Unavailable` if nothing was sent, and otherwise `Failed`."""


@frozen
class RetryingSender:
    _clock: IReactorTime
    _post: PostFunction

    async def deliver(self, post_request: PostRequest, pauses: Sequence[float]) -> int:
        """What may have arrived is never sent again."""
        for pause in pauses:
            try:
                status = await self._post(post_request)
            except Unavailable:
                pass
            else:
                if status != 429 and status < 500:
                    return status
            await deferLater(self._clock, pause)
        return await self._post(post_request)
