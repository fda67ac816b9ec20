"""The route that gives an attachment's content, and the reading of a request's attachments."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote

from attrs import frozen
from klein import Klein

from mjolnir.concurrency import InThread
from mjolnir.model.attachments import AttachedFile
from mjolnir.protocol.images import IMAGE_TYPES
from mjolnir.sessions.environments.attachments import Attachments
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.annotations import Media
from mjolnir.shapes.attachments import AttachmentRequest, decoded
from mjolnir.web.handlers import typed
from mjolnir.web.replies import BYTES, Content

AttachedContent = Annotated[
    Content,
    Media(BYTES),
    Media("image/png"),
    Media("image/jpeg"),
    Media("image/gif"),
    Media("image/webp"),
]


async def files_of(
    in_thread: InThread, requests: Sequence[AttachmentRequest] | None
) -> tuple[AttachedFile, ...]:
    return await in_thread(decoded, requests) if requests else ()


@frozen
class AttachmentsResource:
    app = Klein()

    _registry: Registry
    _attachments: Attachments

    @app.route("/sessions/<session_id>/attachments/<attachment_id>", methods=["GET"])
    @typed()
    async def content(self, session_id: str, attachment_id: str) -> AttachedContent:
        """Get a file that a transcript item, a queued prompt or an unsent one lists.

        A PNG, JPEG, GIF or WebP image comes as that. Any other file comes as bytes to save.
        """
        file = await self._attachments.load(await self._registry.find(session_id), attachment_id)
        name, media_type = file.attachment.name, file.attachment.media_type
        # A browser would run the scripts of a page or an SVG as the viewer's own.
        shown, how = (media_type, "inline") if media_type in IMAGE_TYPES else (BYTES, "attachment")
        headers = {
            "Content-Disposition": f"{how}; filename*=UTF-8''{quote(name, safe='')}",
            "X-Content-Type-Options": "nosniff",
        }
        return Content(file.content, shown, headers)
