"""One POST. No redirect is followed, no body is read, and no error quotes the URL."""

# mypy: allow-untyped-calls

import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from attrs import frozen
from twisted.internet.defer import CancelledError
from twisted.internet.error import ConnectError
from twisted.internet.protocol import Protocol

from mjolnir.concurrency import InThread
from mjolnir.model.errors import Failed, Unavailable
from mjolnir.notify.endpoints import check_addresses
from mjolnir.notify.retrying_sender import PostAnswer, PostRequest
from mjolnir.web.outgoing import Outgoing

ANSWER_SECONDS = 20


def resolve(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


@frozen
class HttpPoster:
    _outgoing: Outgoing
    _in_thread: InThread
    _resolve: Callable[[str], list[str]] = resolve

    async def __call__(self, post_request: PostRequest) -> PostAnswer:
        from twisted.web.client import (
            RequestGenerationFailed,
            RequestTransmissionFailed,
            ResponseFailed,
        )

        host = urlsplit(post_request.url).hostname or ""
        address = await self._public_address(host) if post_request.public_only else None
        try:
            response = await self._outgoing.request(
                "POST",
                post_request.url,
                post_request.headers,
                post_request.body,
                address,
                ANSWER_SECONDS,
            )
        except (ConnectError, OSError) as error:
            raise Unavailable(f"cannot reach {host}: {error}") from None
        except ValueError:
            raise Failed(f"the URL or token for {host} cannot be used") from None
        except (ResponseFailed, RequestGenerationFailed, RequestTransmissionFailed) as error:
            cause = error.reasons[0]
            why = "it took too long" if cause.check(CancelledError) else cause.getErrorMessage()
            raise Failed(f"{host} gave no answer: {why}") from None
        response.deliverBody(_HangUp())
        retry_after = response.headers.getRawHeaders(b"Retry-After", [b""])[0]
        return PostAnswer(response.code, retry_after.decode("latin-1"))

    async def _public_address(self, host: str) -> str:
        """The address that was checked is the one dialled, whatever the name means by then."""
        try:
            addresses = await self._in_thread(self._resolve, host)
        except (OSError, UnicodeError) as error:
            raise Unavailable(f"cannot find {host}: {error}") from None
        check_addresses(addresses)
        return addresses[0]


class _HangUp(Protocol):
    def connectionMade(self) -> None:
        transport: Any = self.transport
        transport.stopProducing()
