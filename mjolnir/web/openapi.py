"""A route table as an OpenAPI 3.1 document."""

import re
from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any

from mjolnir.shapes.annotations import Header, Media, Sends, unwrapped
from mjolnir.web.errors import MEANINGS, Error
from mjolnir.web.events import EventStream
from mjolnir.web.rendering import JSON
from mjolnir.web.replies import BYTES, Content, Download
from mjolnir.web.routes import Route, RouteTable
from mjolnir.web.schemas import Schema, Schemas
from mjolnir.web.websocket import WebSocket

_PATH_PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


def document(table: RouteTable, info: Schema, headers: Mapping[str, str]) -> Schema:
    """`headers` are those that the site puts on every response."""
    writer = _Writer(headers)
    paths: dict[str, Schema] = {}
    for route in table.routes:
        path = _PATH_PARAMETER.sub(r"{\1}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = writer.operation(route)
    failures = {f"Error{status}": writer.failure(text) for status, text in MEANINGS.items()}
    return {
        "openapi": "3.1.0",
        "info": info,
        "servers": [{"url": table.prefix}],
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            "headers": {
                name: {"required": True, "schema": {"type": "string", "const": value}}
                for name, value in headers.items()
            },
            "responses": failures,
            "schemas": dict(sorted(writer.schemas.named.items())),
        },
    }


class _Writer:
    def __init__(self, headers: Iterable[str]) -> None:
        self.schemas = Schemas()
        self._headers = {name: {"$ref": f"#/components/headers/{name}"} for name in headers}

    def operation(self, route: Route) -> Schema:
        signature, function = route.signature, route.signature.function
        resource = function.__qualname__.split(".")[-2].removesuffix("Resource").lower()
        responses: Schema = {}
        for status, kind, notes in signature.replies:
            if kind is WebSocket:
                responses[str(status)] = {"description": "A WebSocket."}
                continue
            self._add_reply(responses.setdefault(str(status), self._response("Done.")), kind, notes)
        failures = {str(code): {"$ref": f"#/components/responses/Error{code}"} for code in MEANINGS}
        operation = {
            "operationId": f"{resource}_{function.__name__}",
            "tags": [resource],
            "description": " ".join((function.__doc__ or "").split()),
            "parameters": self._parameters(route),
            "responses": responses | failures,
        }
        if "body" in signature.types:
            operation["requestBody"] = self._body(signature.types["body"], signature.limit)
        return operation

    def failure(self, meaning: str) -> Schema:
        return self._response(meaning) | {"content": {JSON: {"schema": self.schemas.of(Error)}}}

    def _response(self, description: str) -> Schema:
        return {"description": description, "headers": dict(self._headers)}

    def _parameters(self, route: Route) -> list[Schema]:
        types = route.signature.annotations
        parameters = [
            _parameter("path", name, self.schemas.of(types.get(name, str)), True)
            for name in _PATH_PARAMETER.findall(route.path)
        ]
        if "query" in types:
            fields = self.schemas.accepted_fields(types["query"])
            parameters += [_parameter("query", *field) for field in fields]
        for header in unwrapped(types.get("request"))[1]:
            parameters.append({"name": header.name, "in": "header", **_header(header)})
        return parameters

    def _body(self, kind: Any, limit: int) -> Schema:
        body: Schema = {"x-max-bytes": limit}
        if kind is bytes:
            return body | {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}
        return body | {
            "required": any(required for *_, required in self.schemas.accepted_fields(kind)),
            "content": {JSON: {"schema": self.schemas.of(kind, reading=True)}},
        }

    def _add_reply(self, response: Schema, kind: Any, notes: tuple[Any, ...]) -> None:
        response["headers"] |= {n.name: _header(n) for n in notes if isinstance(n, Header)}
        if kind is not NoneType:
            response.setdefault("content", {}).update(self._content(kind, notes))

    def _content(self, kind: Any, notes: tuple[Any, ...]) -> Schema:
        if kind is EventStream:
            # OpenAPI 3.1 has no word for a stream's frames.
            sends = [note for note in notes if isinstance(note, Sends)]
            frames = {event: self.schemas.of(each.kind) for each in sends for event in each.events}
            frames["stream_error"] = self.schemas.of(Error)
            return {"text/event-stream": {"x-events": frames}}
        if kind not in (Content, Download):
            return {JSON: {"schema": self.schemas.of(kind)}}
        return {
            media.content_type: {"schema": self.schemas.of(media.kind)} if media.kind else {}
            for media in [note for note in notes if isinstance(note, Media)] or [Media("*/*")]
        }


def _parameter(place: str, name: str, schema: Schema, required: bool) -> Schema:
    return {"name": name, "in": place, "required": required, "schema": schema}


def _header(header: Header) -> Schema:
    return {"description": header.description, "schema": {"type": "string"}}
