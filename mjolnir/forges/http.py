"""A forge's answers, read whole. It is imported only when one is asked."""

# mypy: allow-untyped-calls

from collections.abc import Mapping

from attrs import frozen
from treq import collect
from twisted.internet.defer import CancelledError

from mjolnir.forges.api import ApiResponse, without_query
from mjolnir.model.errors import Unavailable
from mjolnir.web.outgoing import Outgoing

_BODY_BYTES = 32 * 2**20


@frozen
class Https:
    _outgoing: Outgoing

    async def __call__(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> ApiResponse:
        content = bytearray()

        def take(chunk: bytes) -> None:
            content.extend(chunk)
            if len(content) > _BODY_BYTES:
                raise ValueError(f"its answer is over {_BODY_BYTES} bytes")

        try:
            response = await self._outgoing.request(method, url, headers, body)
            await collect(response, take)
        except CancelledError:
            raise
        except Exception as error:
            causes = [each.value for each in getattr(error, "reasons", ())] or [error]
            reason = "; ".join(str(each) or type(each).__name__ for each in causes)
            raise Unavailable(f"{without_query(url)} could not be reached: {reason}") from None
        received = response.headers.getAllRawHeaders()
        named = {name.decode().lower(): values[-1].decode("latin-1") for name, values in received}
        return ApiResponse(response.code, named, bytes(content))
