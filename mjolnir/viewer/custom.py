"""A dashboard of the user's own, served from disk in place of the viewer."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from attrs import frozen

from mjolnir.concurrency import InThread
from mjolnir.model.errors import NotFound
from mjolnir.web.replies import BYTES, Download
from mjolnir.web.routes import route


def find_dashboard(candidates: Iterable[str | None]) -> Path | None:
    """The first of these directories that has an `index.html`."""
    directories = (Path(each).resolve() for each in candidates if each)
    return next((each for each in directories if (each / "index.html").is_file()), None)


@frozen
class CustomPages:
    _in_thread: InThread
    _root: Path

    @route("GET", "/")
    async def index(self) -> Download:
        return await self.file("index.html")

    @route("GET", "/<file:name>")
    async def file(self, name: str) -> Download:
        try:
            return await self._in_thread(self._open, name)
        except (OSError, ValueError):
            raise NotFound(f"the dashboard has no file {name!r}") from None

    def _open(self, name: str) -> Download:
        path = (self._root / name).resolve()
        is_hidden = any(part.startswith(".") for part in path.relative_to(self._root).parts)
        if is_hidden or not path.is_file():
            raise FileNotFoundError(name)
        return Download(path.open("rb"), mimetypes.guess_type(path)[0] or BYTES)
