"""Reading files into a request's `attachments`."""

import base64
import mimetypes
import os
from collections.abc import Sequence

from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import AttachmentRequest
from mjolnir.shapes.limits import ALL_ATTACHMENTS_BYTES, ATTACHMENT_BYTES, MOST_ATTACHMENTS

Paths = Sequence[str | os.PathLike[str]]


def read_attachments(paths: Paths) -> tuple[AttachmentRequest, ...] | None:
    """It stops at the first file that passes a limit, so an endless one is refused too."""
    if isinstance(paths, str):
        raise TypeError("attachments are given as a list of paths")
    if len(paths) > MOST_ATTACHMENTS:
        raise ClientError(
            f"a prompt takes at most {MOST_ATTACHMENTS} attachments, not {len(paths)}"
        )
    attached, room = [], ALL_ATTACHMENTS_BYTES
    for path in (os.fspath(each) for each in paths):
        content = _read(path)
        room -= len(content)
        if room < 0:
            raise ClientError(
                f"with {path}, the attachments pass {ALL_ATTACHMENTS_BYTES >> 20} MiB together"
            )
        name = os.fsencode(os.path.basename(path)).decode(errors="replace")
        data = base64.b64encode(content).decode()
        attached.append(AttachmentRequest(name=name, media_type=_media_type(name), data=data))
    return tuple(attached) or None


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise ClientError(f"cannot attach {path}: {error.strerror}") from None
    if len(content) > ATTACHMENT_BYTES:
        raise ClientError(f"cannot attach {path}: it is over {ATTACHMENT_BYTES >> 20} MiB")
    return content


def _media_type(name: str) -> str:
    """For a compressed file, the guess is of what is inside."""
    guess, compression = mimetypes.guess_type(name)
    return guess if guess and not compression else "application/octet-stream"
