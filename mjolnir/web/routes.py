"""One Klein app that serves the routes of many resources, and turns their failures into replies."""

# mypy: allow-untyped-calls

from collections.abc import Iterable, Iterator
from typing import Any

from attrs import frozen
from klein import Klein
from twisted.python.failure import Failure
from twisted.web.resource import IResource
from twisted.web.server import Request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from mjolnir.model.errors import NotFound, Refusal
from mjolnir.web.errors import Rejection, as_refusal, body_of, headers_of, status_of
from mjolnir.web.handlers import DEFAULT_BODY_BYTES, KleinHandler, Signature
from mjolnir.web.rendering import JSON
from mjolnir.web.replies import Content


@frozen
class Route:
    method: str
    path: str
    signature: Signature
    handle: KleinHandler


class RouteTable:
    """A resource is any object with a Klein `app`.

    Their routes are copied into one map, since many resources share a path such as `/sessions`,
    and a body's limit must be known before the body is read.
    """

    def __init__(self, prefix: str, resources: Iterable[object]) -> None:
        self.prefix = prefix
        self.smallest_limit = DEFAULT_BODY_BYTES
        self._limits: dict[str, int] = {}
        self._app = Klein()
        self._app.handle_errors(Exception)(_answer_failure)
        # Werkzeug would answer a doubled slash with a redirect.
        self._app.url_map.merge_slashes = False
        self._matcher = self._app.url_map.bind("")
        self.routes = self._add(prefix, resources)

    def add_unprefixed(self, resources: Iterable[object]) -> None:
        """Serve these beside the API. They are not among its `routes`."""
        self._add("", resources)

    def resource(self) -> IResource:
        return self._app.resource()

    def body_limit(self, method: str, path: str) -> int:
        try:
            name, _ = self._matcher.match(path, method)
        except HTTPException:
            return DEFAULT_BODY_BYTES
        return self._limits[name]

    def _add(self, prefix: str, resources: Iterable[Any]) -> list[Route]:
        routes: list[Route] = []
        for resource in resources:
            self._app.url_map.converters |= resource.app.url_map.converters
            routes += _routes_of(resource)
        for route in routes:
            name = f"{route.method} {prefix}{route.path}"
            if name in self._limits:
                raise ValueError(f"{name} has two handlers")
            self._limits[name] = route.signature.limit
            self.smallest_limit = min(self.smallest_limit, route.signature.limit)
            self._app.route(prefix + route.path, methods=[route.method], endpoint=name)(
                route.handle
            )
        return routes


def _routes_of(resource: Any) -> Iterator[Route]:
    for rule in sorted(resource.app.url_map.iter_rules(), key=lambda rule: rule.endpoint):
        handle = getattr(resource, rule.endpoint)
        for method in sorted(rule.methods - {"HEAD"}):
            yield Route(method, rule.rule, handle.signature, handle)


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
