"""From an editor's content blocks to the text of a prompt. Pure."""

from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from mjolnir.cli.jsonrpc import invalid


def prompt_text(blocks: object, cwd: str) -> str:
    """A file is named where it was mentioned, and its attached text follows the prompt."""
    if not isinstance(blocks, list):
        raise invalid("`prompt` must be a list of content blocks")
    words, attachments = [], []
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                words.append(text)
            case {"type": "resource_link", "uri": str(uri)}:
                words.append(_name(uri, cwd))
            case {"type": "resource", "resource": {"uri": str(uri), "text": str(text)}}:
                words.append(_name(uri, cwd))
                attachments.append(f"\n\n<attachment of {words[-1]}>\n{text}\n</attachment>")
            case _:
                raise invalid("a prompt can hold only text, links and attached text files")
    return "".join(map(_spaced, ["", *words], words)) + "".join(attachments)


def _spaced(before: str, text: str) -> str:
    return f" {text}" if before[-1:].strip() and text[:1].strip() else text


def _name(uri: str, cwd: str) -> str:
    """Relative if it can be, so that the agent turns to its own copy and not to the user's."""
    if not uri.startswith("file:///"):
        return uri
    parts = urlsplit(uri)
    path = PurePosixPath(unquote(parts.path))
    name = path.relative_to(cwd) if path.is_relative_to(cwd) else path
    return f"{name}#{parts.fragment}" if parts.fragment else str(name)
