"""Files that go with a prompt, and images that come from an agent. Pure."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from attrs import field, frozen

from mjolnir.model import codec
from mjolnir.model.errors import Invalid
from mjolnir.protocol import Json
from mjolnir.protocol.images import ENCODED_IMAGE, IMAGE_TYPES

UNKNOWN_TYPE = "application/octet-stream"

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_DEEPEST_IMAGE = 8


@frozen
class Attachment:
    """Its content is at `/sessions/{session_id}/attachments/{id}`.

    `media_type` is image/png, image/jpeg, image/gif or image/webp only if the content is that.
    """

    id: str
    name: str
    media_type: str
    bytes: int


# None stands for none, and is left out of JSON.
Attached = tuple[Attachment, ...] | None


@frozen
class AttachedFile:
    attachment: Attachment
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, name: str, claimed_type: str, content: bytes) -> "AttachedFile":
        """A provider refuses a whole conversation for one image that is not what it claims."""
        other = UNKNOWN_TYPE if claimed_type in IMAGE_TYPES else claimed_type
        media_type = _image_type(content) or other
        digest = hashlib.sha256(f"{name}\0{media_type}\0".encode())
        digest.update(content)
        return cls(Attachment(digest.hexdigest()[:32], name, media_type, len(content)), content)


def described(files: Iterable[AttachedFile]) -> Attached:
    return tuple(each.attachment for each in files) or None


def require_reader(harness_kind: str, files: Sequence[AttachedFile]) -> None:
    if files and harness_kind == "shell":
        raise Invalid("a shell session takes no attachments; upload a file to its checkout instead")


def attaching(attachments: Attached) -> Json:
    """What a command gains for them."""
    return {"attachments": codec.to_json(list(attachments))} if attachments else {}


def attached_to(holder: Any) -> Attached:
    """Those of a command, a record or a transcript part's fields."""
    return tuple(Attachment(**each) for each in holder.get("attachments", ())) or None


def image_in(text: str) -> AttachedFile | None:
    """The image that a text spells in base64, with or without the head of a data URL."""
    with suppress(ValueError):
        if start := ENCODED_IMAGE.match(text):
            content = base64.b64decode(text[start.end() :], validate=True)
            if media_type := _image_type(content):
                return AttachedFile.of(media_type.replace("/", "."), media_type, content)
    return None


def without_images(value: Any, found: list[AttachedFile], depth: int = 0) -> Any:
    """JSON in which each image is `attachment:ID`. Agents repeat one in fields of their own."""
    match value:
        case str() if image := image_in(value):
            found.append(image)
            return f"attachment:{image.attachment.id}"
        case list() if depth < _DEEPEST_IMAGE:
            return [without_images(each, found, depth + 1) for each in value]
        case dict() if depth < _DEEPEST_IMAGE:
            return {key: without_images(each, found, depth + 1) for key, each in value.items()}
    return value


def _image_type(content: bytes) -> str | None:
    return next(
        (kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.S)), None
    )
