"""The route that serves the OpenAPI document."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated

from klein import Klein

import mjolnir
from mjolnir.protocol import Json
from mjolnir.shapes.annotations import Media
from mjolnir.web.handlers import typed
from mjolnir.web.openapi import document
from mjolnir.web.rendering import JSON, render
from mjolnir.web.replies import Content
from mjolnir.web.routes import RouteTable


class OpenApiResource:
    """`table` serves the resources, and this one, which describes them all."""

    app = Klein()

    def __init__(
        self, prefix: str, resources: Iterable[object], headers: Mapping[str, str]
    ) -> None:
        self._headers = headers
        self.table = RouteTable(prefix, [*resources, self])

    @app.route("/openapi.json", methods=["GET"])
    @typed()
    def get(self) -> Annotated[Content, Media(JSON, Json)]:
        """Describe every route as an OpenAPI 3.1 document."""
        return self._document

    @cached_property
    def _document(self) -> Content:
        info = {"title": "Mjolnir", "version": mjolnir.__version__}
        return Content(render(document(self.table, info, self._headers)), JSON)
