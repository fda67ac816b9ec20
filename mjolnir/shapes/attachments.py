"""Files that a request attaches to a prompt."""

import base64
import re
from collections.abc import Sequence
from typing import Any

from attrs import Attribute, field, frozen

from mjolnir.model.attachments import UNKNOWN_TYPE, AttachedFile
from mjolnir.model.errors import Invalid
from mjolnir.shapes.annotations import keywords
from mjolnir.shapes.limits import ALL_ATTACHMENTS_BYTES, ATTACHMENT_BYTES, MOST_ATTACHMENTS
from mjolnir.shapes.validators import FILE_NAME_BYTES, PROMPT_BODY_BYTES

# Base64 takes four bytes for three, and may be broken into lines.
BODY_BYTES = PROMPT_BODY_BYTES + ALL_ATTACHMENTS_BYTES * 3 // 2

_NAME = re.compile(r"(?!\.\.?$)[^/\x00-\x1f\x7f-\x9f]+")
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,150}", re.ASCII)


@frozen
class AttachmentRequest:
    """`data` is the file in base64. `name` has no directory. An image's type is read from it."""

    name: str
    data: str = field(repr=False)
    media_type: str = UNKNOWN_TYPE


@keywords(maxItems=MOST_ATTACHMENTS)
def few(body: object, field: "Attribute[Any]", value: Sequence[object] | None) -> None:
    if value and len(value) > MOST_ATTACHMENTS:
        raise Invalid(f"a prompt takes at most {MOST_ATTACHMENTS} attachments, not {len(value)}")
    if value and getattr(body, "prompt", "") is None:
        raise Invalid("`attachments` go with a `prompt`, and there is none")


def decoded(requests: Sequence[AttachmentRequest] | None) -> tuple[AttachedFile, ...]:
    """It is slow enough to belong on a thread."""
    files = tuple(map(_decoded, requests or ()))
    if sum(len(each.content) for each in files) > ALL_ATTACHMENTS_BYTES:
        raise Invalid(f"the attachments are over {ALL_ATTACHMENTS_BYTES >> 20} MiB together")
    return files


def _decoded(request: AttachmentRequest) -> AttachedFile:
    which = f"the attachment {request.name[:80]!r}"
    if not _NAME.fullmatch(request.name) or len(request.name.encode()) > FILE_NAME_BYTES:
        raise Invalid(
            f"{which} needs a name of 1 to {FILE_NAME_BYTES} bytes, "
            "with no slash or control character"
        )
    # A browser gives no type for a file that it does not know.
    media_type = request.media_type.partition(";")[0].strip().lower() or UNKNOWN_TYPE
    if not _MEDIA_TYPE.fullmatch(media_type):
        raise Invalid(f"{which} needs a `media_type` such as text/plain")
    try:
        content = base64.b64decode(request.data.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        raise Invalid(f"the `data` of {which} is not base64") from None
    if len(content) > ATTACHMENT_BYTES:
        raise Invalid(f"{which} is over {ATTACHMENT_BYTES >> 20} MiB")
    return AttachedFile.of(request.name, media_type, content)
