"""The typed client for a program with no event loop."""

import time
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from mjolnir.client import calls
from mjolnir.client.api import Body, Client

P = ParamSpec("P")
T = TypeVar("T")


class _Blocking:
    """Nothing here yields, so a call runs to its end in one step."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def request(self, method: str, path: str, body: Body, timeout: float) -> bytes:
        return self._client.request(method, path, body, timeout)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def _method(
    call: Callable[Concatenate[calls.Transport, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["BlockingClient", P], T]:
    @wraps(call)
    def method(self: "BlockingClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            call(self._transport, *args, **kwargs).send(None)
        except StopIteration as end:
            return cast(T, end.value)
        raise AssertionError("a blocking call yielded")

    return method


class BlockingClient:
    """Each call has a connection of its own, so threads can share one client."""

    def __init__(self, socket_path: str) -> None:
        self._transport = _Blocking(Client(socket_path))

    workspace = _method(calls.workspace)
    create = _method(calls.create)
    sessions = _method(calls.sessions)
    session = _method(calls.session)
    prompt = _method(calls.prompt)
    wait = _method(calls.wait)
    interrupt = _method(calls.interrupt)
    respond = _method(calls.respond)
    transcript = _method(calls.transcript)
    diff = _method(calls.diff)
    suspend = _method(calls.suspend)
    resume = _method(calls.resume)
    destroy = _method(calls.destroy)
