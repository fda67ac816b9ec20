"""The typed client for a program with no event loop."""

import time
from collections.abc import Coroutine
from typing import Any, TypeVar, cast

from mjolnir.client.api import Body, Client
from mjolnir.client.calls import Calls

T = TypeVar("T")


class _Blocking:
    """Nothing here yields, so a call runs to its end in one step."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def request(self, method: str, path: str, body: Body, timeout: float) -> bytes:
        return self._client.request(method, path, body, timeout)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            call.send(None)
        except StopIteration as end:
            return cast(T, end.value)
        raise AssertionError("a blocking call yielded")


class BlockingClient(Calls):
    """Each call has a connection of its own, so threads can share one client."""

    def __init__(self, socket_path: str) -> None:
        self._transport = _Blocking(Client(socket_path))
