"""Reading and writing files where a session works."""

from urllib.parse import quote_plus

from attrs import field, frozen

from mjolnir.api.control import limits
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work import Work
from mjolnir.web.replies import Download
from mjolnir.web.routes import route

_UPLOAD_BYTES = 16 * 2**20
_CONTENT_TYPES = {
    "file": "application/octet-stream",
    "zip": "application/zip",
    "listing": "application/json",
}


@frozen
class FetchQuery:
    path: str = field(validator=limits.name)
    list: bool = False


@frozen
class UploadQuery:
    path: str = field(validator=limits.name)
    overwrite: bool = False


@frozen
class Uploaded:
    path: str
    bytes: int


@frozen
class FilesResource:
    _registry: Registry
    _work: Work

    @route("GET", "/sessions/<session_id>/files")
    async def fetch(self, session_id: str, query: FetchQuery) -> Download:
        """Get a file's bytes, a directory as a ZIP archive, or with `list` a listing."""
        session = await self._registry.find(session_id)
        content, found = await self._work.fetch(session, query.path, query.list)
        headers = {"x-mj-fetched-path": quote_plus(found["path"])}
        return Download(content, _CONTENT_TYPES[found["kind"]], headers)

    @route("PUT", "/sessions/<session_id>/files", limit=_UPLOAD_BYTES)
    async def upload(self, session_id: str, query: UploadQuery, body: bytes) -> Uploaded:
        """Write a file, atomically, while the session is idle."""
        session = await self._registry.find(session_id)
        written = await self._work.put(session, query.path, body, query.overwrite)
        return Uploaded(written["path"], written["bytes"])
