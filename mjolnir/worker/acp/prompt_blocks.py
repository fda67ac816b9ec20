"""From commands' texts and attachments to the content blocks of one ACP prompt."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Container, Sequence
from pathlib import Path

from mjolnir.protocol import Json
from mjolnir.protocol.images import IMAGE_TYPES
from mjolnir.system.worker_directory import attachment_file
from mjolnir.worker.turns.outcome import is_slash_command

_HEADING = "[Attached files. Should these paths move, the files are below $MJ_ATTACHMENTS.]"


def prompt_blocks(
    commands: Sequence[Json], directory: str, taken: Container[str], notice: Callable[[str], None]
) -> list[Json]:
    """The last command's text comes last. `taken` holds the types of block that a file may be.

    Some agents join blocks with nothing between them.
    """
    *earlier, last = (command["text"] for command in commands)
    lines, files = [], []
    for attachment in (each for command in commands for each in command.get("attachments", ())):
        path = Path(attachment_file(directory, attachment["id"], attachment["name"]))
        try:
            files.append(_file_block(path, attachment["media_type"], "image" in taken))
            lines.append(f"- {path} ({attachment['media_type']}, {attachment['bytes']} bytes)")
        except OSError as error:
            lines.append(f"- {path.name} could not be attached: {error.strerror}")
            notice(f"The agent was not given the attachment {path.name}: {error.strerror}.")
    files = [each for each in files if each["type"] in taken]
    listing = ["\n".join([_HEADING, *lines])] if lines else []
    if listing and is_slash_command(last) and not earlier:
        # One agent looks for a command in the first block, and another in the last.
        return [_text(f"{last}\n\n{listing[0]}")]
    return [*(_text(f"{text}\n\n") for text in (*earlier, *listing)), *files, _text(last)]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _file_block(path: Path, media_type: str, takes_images: bool) -> Json:
    if takes_images and media_type in IMAGE_TYPES:
        data = base64.b64encode(path.read_bytes()).decode()
        return {"type": "image", "mimeType": media_type, "data": data}
    link = {"uri": path.as_uri(), "name": path.name, "size": os.path.getsize(path)}
    return {"type": "resource_link", "mimeType": media_type, **link}
