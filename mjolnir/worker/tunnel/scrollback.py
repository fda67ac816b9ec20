"""The end of what a terminal has printed, which each client reads from its own place. Pure."""

from __future__ import annotations

import re

KEPT_BYTES = 2**20

_LONGEST_LINE_BYTES = 2**12
# Played again, these would have the client type an answer or set its clipboard.
_QUESTIONS = re.compile(
    rb"\x1b\[[?>=]?[0-9;]*(?:[cnt]|\$p)|\x1b\[(?:>0?q|\?u)"
    rb"|\x1b\](?:[0-9;]+\?|52;[^\x07\x1b]*)(?:\x07|\x1b\\)|\x1bP[+$]q[^\x1b]*\x1b\\"
)


class Scrollback:
    def __init__(self) -> None:
        self._kept = bytearray()
        self.end = 0  # How many bytes have ever been added.

    def add(self, data: bytes) -> None:
        self._kept += data
        self.end += len(data)
        if (extra := len(self._kept) - KEPT_BYTES) > 0:
            # At the end of a line if one is near, so that no sequence or character is split.
            line_end = self._kept.find(b"\n", extra, extra + _LONGEST_LINE_BYTES)
            del self._kept[: max(extra, line_end + 1)]

    def replay(self) -> bytes:
        return _QUESTIONS.sub(b"", self._kept)

    def after(self, place: int) -> bytes:
        """A client that has fallen behind what is kept skips ahead."""
        return bytes(self._kept[max(0, len(self._kept) - (self.end - place)) :])
