"""Typed Klein handlers: parsing their arguments from a request, and sending what they return."""

# mypy: allow-untyped-calls

import inspect
from collections.abc import Callable, Coroutine, Iterator, Mapping
from functools import wraps
from typing import Any, get_type_hints

from attrs import frozen
from twisted.internet.defer import Deferred
from twisted.web.server import Request

from mjolnir.shapes.annotations import Status, members, unwrapped
from mjolnir.web.events import EventStream
from mjolnir.web.parsing import parse_body, parse_query, parse_text
from mjolnir.web.rendering import JSON, render
from mjolnir.web.replies import Content, Download
from mjolnir.web.websocket import WebSocket

DEFAULT_BODY_BYTES = 128 * 1024

KleinHandler = Callable[..., Coroutine[Any, Any, None]]


@frozen
class Signature:
    """What a handler takes and gives. The OpenAPI document is made from this too."""

    function: Callable[..., Any]
    status: int
    limit: int

    @property
    def types(self) -> dict[str, Any]:
        """The type of each of the handler's parameters, and of its reply under "return"."""
        return get_type_hints(self.function)

    @property
    def annotations(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @property
    def replies(self) -> Iterator[tuple[int, Any, tuple[Any, ...]]]:
        """Each kind of reply: its status, its type, and what that is annotated with."""
        for kind, notes in map(unwrapped, members(self.annotations.get("return", Any))):
            statuses = (note.code for note in notes if isinstance(note, Status))
            yield next(statuses, self.status), kind, notes


def typed(
    *, status: int = 200, limit: int = DEFAULT_BODY_BYTES
) -> Callable[[Callable[..., Any]], KleinHandler]:
    """Make a typed method a Klein handler. It goes below `@app.route`.

    The method's parameters say what it is given: `body` (an attrs class, or `bytes`), `query` (an
    attrs class), `request`, and the path's parameters by name. It returns a value to send as
    JSON, None, `Content`, `Download`, `EventStream` or `WebSocket`. `limit` is the largest body.
    """

    def adapt(method: Callable[..., Any]) -> KleinHandler:
        signature = Signature(method, status, limit)
        types = {name: kind for name, kind in signature.types.items() if name != "return"}
        statuses = {kind: code for code, kind, _ in signature.replies}

        @wraps(method)
        async def handle(resource: object, request: Request, /, **path: object) -> None:
            arguments = {name: _argument(request, path, name, types[name]) for name in types}
            reply = method(resource, **arguments)
            if inspect.iscoroutine(reply) or isinstance(reply, Deferred):
                reply = await reply
            await _send(request, statuses.get(type(reply), status), reply)

        vars(handle)["signature"] = signature
        return handle

    return adapt


def _argument(request: Any, path: Mapping[str, object], name: str, kind: Any) -> Any:
    match name:
        case "request":
            return request
        case "body":
            body = request.content.read()
            return body if kind is bytes else parse_body(body, kind)
        case "query":
            return parse_query(request.args, kind)
    return parse_text(str(path[name]), kind, name)


async def _send(request: Request, status: int, reply: object) -> None:
    request.setResponseCode(status)
    if isinstance(reply, Content | Download | EventStream | WebSocket):
        await reply.deliver(request)
    elif reply is not None:
        await Content(render(reply), JSON).deliver(request)
    elif status != 204:
        request.setHeader(b"Content-Length", b"0")
