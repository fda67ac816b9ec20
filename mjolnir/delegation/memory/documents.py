"""A project's memory as files, which the user may edit too. Whatever touches the disk blocks."""

import os
import re
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from mjolnir.model.errors import Conflict, Failed, Invalid
from mjolnir.monitor.consent.files import read_text, write_text
from mjolnir.system.directories import sync

INDEX = "MEMORY.md"
CONFLICTS = "conflicts"
DOCUMENT_BYTES = 100 * 2**10
TOTAL_BYTES = 2**20
MAX_DOCUMENTS = 500

_OPENING_BYTES = 25 * 2**10
_OPENING_LINES = 200
_NAME = re.compile(r"(?:\w[\w-]{0,39}/){0,3}\w[\w .-]{0,59}\.md")


def document_name(typed: str) -> str:
    name = typed.removeprefix("/")
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{typed[:80]!r} cannot name a document; use a short name that ends in .md, "
            f"such as {INDEX} or topics/build.md"
        )
    return name


def plain(text: str) -> str:
    """An editor's byte-order mark or line ends must not look like an edit of every line."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", "")
    return text if not text or text.endswith("\n") else f"{text}\n"


@frozen
class Documents:
    directory: Path

    def sizes(self) -> dict[str, int]:
        found = ((str(p.relative_to(self.directory)), p) for p in self.directory.rglob("*.md"))
        return {
            name: path.stat().st_size
            for name, path in sorted(found)
            if _NAME.fullmatch(name) and path.is_file()
        }

    def read(self, name: str) -> str | None:
        text = read_text(str(self.directory / name), DOCUMENT_BYTES)
        return text and plain(text)

    def opening(self) -> str:
        """The start of the index. Nothing that is wrong with it keeps a session from starting."""
        data, path = b"", self.directory / INDEX
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    data = file.read(_OPENING_BYTES)
        lines = plain(data.decode(errors="ignore")).split("\n")
        return "\n".join(lines[:_OPENING_LINES]).strip()

    def write(self, texts: dict[str, str]) -> None:
        """In order, and none unless all fit. A memory that is too large can always shrink."""
        before = self.sizes()
        after = before | {name: len(text.encode()) for name, text in texts.items()}
        if large := [name for name in texts if after[name] > DOCUMENT_BYTES]:
            raise Conflict(f"{large[0]} would pass the limit of {DOCUMENT_BYTES} bytes; split it")
        has_too_many = len(after) > max(MAX_DOCUMENTS, len(before))
        if has_too_many or sum(after.values()) > max(TOTAL_BYTES, sum(before.values())):
            raise Conflict(
                f"the memory is full, at {TOTAL_BYTES} bytes or {MAX_DOCUMENTS} documents; "
                "shorten or delete what is out of date, and try again"
            )
        for name, text in texts.items():
            write_text(str(self.directory / name), text)
            sync(os.path.dirname(self.directory / name))

    def delete(self, name: str) -> None:
        try:
            (self.directory / name).unlink(missing_ok=True)
        except OSError as error:
            raise Failed(f"{name} cannot be deleted: {error.strerror}") from None
