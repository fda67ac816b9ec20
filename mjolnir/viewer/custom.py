"""A dashboard of the user's own, served from disk in place of the viewer."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from attrs import frozen
from klein import Klein
from werkzeug.routing import PathConverter

from mjolnir.concurrency import InThread
from mjolnir.model.errors import NotFound
from mjolnir.web.handlers import typed
from mjolnir.web.replies import BYTES, Download


def find_dashboard(candidates: Iterable[str | None]) -> Path | None:
    """The first of these directories that has an `index.html`."""
    directories = (Path(each).resolve() for each in candidates if each)
    return next((each for each in directories if (each / "index.html").is_file()), None)


class _FileConverter(PathConverter):
    """`<file:name>` is any path that is not an API's, whose routes so keep their own refusals."""

    regex = "(?!api/|debug/)[^/].*?"
    part_isolating = False


@frozen
class CustomPages:
    app = Klein()
    app.url_map.converters["file"] = _FileConverter

    _in_thread: InThread
    _root: Path

    @app.route("/", methods=["GET"])
    @typed()
    async def index(self) -> Download:
        return await self._download("index.html")

    @app.route("/<file:name>", methods=["GET"])
    @typed()
    async def file(self, name: str) -> Download:
        return await self._download(name)

    def _open(self, name: str) -> Download:
        path = (self._root / name).resolve()
        is_hidden = any(part.startswith(".") for part in path.relative_to(self._root).parts)
        if is_hidden or not path.is_file():
            raise FileNotFoundError(name)
        return Download(path.open("rb"), mimetypes.guess_type(path)[0] or BYTES)

    async def _download(self, name: str) -> Download:
        try:
            return await self._in_thread(self._open, name)
        except (OSError, ValueError):
            raise NotFound(f"the dashboard has no file {name!r}") from None
