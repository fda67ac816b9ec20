"""Routes declared by typed methods, served from one flat Klein table."""

# mypy: allow-untyped-calls

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, get_type_hints

from attrs import frozen
from klein import Klein
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure
from twisted.web.resource import IResource
from twisted.web.server import Request
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.routing import PathConverter

from mjolnir.model.errors import NotFound, Refusal
from mjolnir.web.contract import Status, members, unwrapped
from mjolnir.web.errors import Rejection, as_refusal, body_of, headers_of, status_of
from mjolnir.web.events import EventStream
from mjolnir.web.parsing import body_parser, query_parser, text_parser
from mjolnir.web.rendering import JSON, render
from mjolnir.web.replies import Content, Download
from mjolnir.web.websocket import WebSocket

DEFAULT_BODY_BYTES = 128 * 1024

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_Argument = Callable[[Any, Mapping[str, Any]], Any]


def route(
    method: str, path: str, *, status: int = 200, limit: int = DEFAULT_BODY_BYTES
) -> Callable[[_Handler], _Handler]:
    """Mark a resource's method as the handler of `path`, which is in Werkzeug's syntax.

    The handler's typed parameters say what it is given: `body` (an attrs class, or `bytes`),
    `query` (an attrs class), `request`, and the path's parameters by name. It returns a value to
    send as JSON, None, `Content`, `Download`, `EventStream` or `WebSocket`. `limit` is the
    largest body. The annotations of `mjolnir.web.contract` complete the route's description.
    """

    def mark(handler: _Handler) -> _Handler:
        vars(handler).setdefault("routes", []).append((method, path, status, limit))
        return handler

    return mark


@frozen
class Route:
    method: str
    path: str
    status: int
    limit: int
    handler: Callable[..., Any]

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @property
    def types(self) -> dict[str, Any]:
        """The type of each of the handler's parameters, and of its reply under "return"."""
        return get_type_hints(self.handler)

    @property
    def annotations(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @property
    def replies(self) -> Iterator[tuple[int, Any, tuple[Any, ...]]]:
        """Each kind of reply: its status, its type, and what that is annotated with."""
        for kind, notes in map(unwrapped, members(self.annotations.get("return", Any))):
            statuses = (note.code for note in notes if isinstance(note, Status))
            yield next(statuses, self.status), kind, notes


class _FileConverter(PathConverter):
    """`<file:name>` is any path that is not an API's, whose routes so keep their own refusals."""

    regex = "(?!api/|debug/)[^/].*?"
    part_isolating = False


class RouteTable:
    def __init__(self, prefix: str, resources: Iterable[object]) -> None:
        self.prefix = prefix
        self.routes = tuple(each for resource in resources for each in _routes_of(resource))
        self._limits: dict[str, int] = {}
        self._app = Klein()
        # Werkzeug would answer a doubled slash with a redirect.
        self._app.url_map.merge_slashes = False
        self._app.handle_errors(Exception)(_answer_failure)
        self._app.url_map.converters["file"] = _FileConverter
        self._matcher = self._app.url_map.bind("")
        self.smallest_limit = DEFAULT_BODY_BYTES
        self._add(prefix, self.routes)

    def add_unprefixed(self, resources: Iterable[object]) -> None:
        """Serve these beside the API. They are not among its `routes`."""
        self._add("", [each for resource in resources for each in _routes_of(resource)])

    def _add(self, prefix: str, routes: Iterable[Route]) -> None:
        for each in routes:
            name = f"{each.method} {prefix}{each.path}"
            if name in self._limits:
                raise ValueError(f"{name} has two handlers")
            self._limits[name] = each.limit
            self.smallest_limit = min(self.smallest_limit, each.limit)
            self._app.route(prefix + each.path, methods=[each.method], endpoint=name)(
                _endpoint(each)
            )

    def resource(self) -> IResource:
        return self._app.resource()

    def body_limit(self, method: str, path: str) -> int:
        try:
            name, _ = self._matcher.match(path, method)
        except HTTPException:
            return DEFAULT_BODY_BYTES
        return self._limits[name]


def _routes_of(resource: object) -> Iterator[Route]:
    for name, function in inspect.getmembers(type(resource), inspect.isfunction):
        for method, path, status, limit in getattr(function, "routes", ()):
            yield Route(method, path, status, limit, getattr(resource, name))


def _endpoint(route: Route) -> Callable[..., Any]:
    types = route.types
    arguments = {
        name: _argument(route, name, types[name])
        for name in inspect.signature(route.handler).parameters
    }
    statuses = {kind: status for status, kind, _ in route.replies}

    async def answer(request: Request, /, **path: Any) -> None:
        reply = route.handler(**{name: get(request, path) for name, get in arguments.items()})
        if inspect.iscoroutine(reply) or isinstance(reply, Deferred):
            reply = await reply
        status = statuses.get(type(reply), route.status)
        request.setResponseCode(status)
        if reply is None:
            if status != 204:
                request.setHeader(b"Content-Length", b"0")
        elif isinstance(reply, Content | Download | EventStream | WebSocket):
            await reply.deliver(request)
        else:
            await Content(render(reply), JSON).deliver(request)

    return answer


def _argument(route: Route, name: str, kind: Any) -> _Argument:
    if name == "request":
        return lambda request, path: request
    if name == "body":
        parse_body: Callable[[bytes], Any] = bytes if kind is bytes else body_parser(kind)
        return lambda request, path: parse_body(request.content.read())
    if name == "query":
        parse_query = query_parser(kind)
        return lambda request, path: parse_query(request.args)
    if f"<{name}>" not in route.path and f":{name}>" not in route.path:
        raise TypeError(f"{route.path} has no parameter named {name}")
    parse_text = text_parser(kind)
    return lambda request, path: parse_text(str(path[name]), name)


def _answer_failure(request: Any, failure: Failure) -> None:
    refusal = _routing_refusal(request, failure.value) or as_refusal(failure)
    if request.startedWriting:
        # Too late for a status, and ending normally would pass off a part as the whole.
        request.transport.abortConnection()
        return
    request.setResponseCode(status_of(refusal))
    Content(body_of(refusal), JSON, headers_of(refusal)).write(request)


def _routing_refusal(request: Request, error: object) -> Refusal | None:
    if not isinstance(error, HTTPException):
        return None
    path = request.path.decode(errors="replace")
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        message = f"{path} takes {allowed}, not {request.method.decode()}"
        return Rejection(405, message, {"Allow": allowed})
    return NotFound(f"there is no route {path}")
