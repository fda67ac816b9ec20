"""Routes that read and write files where a session works."""

from typing import Annotated
from urllib.parse import quote_plus

from attrs import frozen
from klein import Klein

from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.shapes.annotations import Header, Media
from mjolnir.shapes.limits import UPLOAD_BYTES
from mjolnir.shapes.work import FetchQuery, Listing, Uploaded, UploadQuery
from mjolnir.web.handlers import typed
from mjolnir.web.rendering import JSON
from mjolnir.web.replies import BYTES, Download

_FETCHED_PATH = Header("x-mj-fetched-path", "Where the path resolved on the target, form-encoded.")
_ZIP = "application/zip"
_CONTENT_TYPES = {"file": BYTES, "zip": _ZIP, "listing": JSON}


Fetched = Annotated[Download, Media(BYTES), Media(_ZIP), Media(JSON, Listing), _FETCHED_PATH]


@frozen
class FilesResource:
    app = Klein()

    _registry: Registry
    _work: WorkAccess

    @app.route("/sessions/<session_id>/files", methods=["GET"])
    @typed()
    async def fetch(self, session_id: str, query: FetchQuery) -> Fetched:
        """Get a file's bytes, a directory as a ZIP archive, or with `list` a listing.

        `path` starts at the agent's directory, and must end in the checkout or the temporary one.
        With `search`, it lists the 50 files below `path` that match that text best, each named by
        its path from there, and none that Git ignores.
        With `or_checkpoint`, a session that has no live checkout is read from its checkpoint.
        """
        session = await self._registry.find(session_id)
        path, or_saved = query.path, query.or_checkpoint
        if query.search is None:
            content, found = await self._work.fetch(session, path, query.list, or_saved=or_saved)
        else:
            content, found = await self._work.find_files(
                session, path, query.search, or_saved=or_saved
            )
        headers = {_FETCHED_PATH.name: quote_plus(found["path"])}
        return Download(content, _CONTENT_TYPES[found["kind"]], headers)

    @app.route("/sessions/<session_id>/files", methods=["PUT"])
    @typed(limit=UPLOAD_BYTES)
    async def upload(self, session_id: str, query: UploadQuery, body: bytes) -> Uploaded:
        """Write a file, atomically, while the session is idle. `path` is relative."""
        session = await self._registry.find(session_id)
        written = await self._work.put(session, query.path, body, query.overwrite)
        return Uploaded(written["path"], written["bytes"])
