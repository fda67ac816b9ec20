"""A session's recent states, in sixty buckets of each of three widths. Pure."""

from base64 import b64encode
from collections import deque

BUCKETS = 60
WIDTHS = (1, 10, 60)
CODES = {"ready": 0, "working": 1, "waiting": 2, "error": 3}
_NO_DATA = b"\xff"


class RecentStates:
    """A bucket starts as the current state, and keeps the highest code that it sees.

    Buckets are filled in when somebody looks, so a session that nobody follows costs nothing.
    """

    def __init__(self, width: int, now: float, code: int) -> None:
        self.code = code
        self._width = width
        self._first = self._last = int(now // width)
        self._buckets = deque([code], BUCKETS)

    def generation(self, now: float) -> int:
        """How many buckets have been opened since the first."""
        self._advance(now)
        return self._last - self._first

    def record(self, now: float, code: int) -> None:
        self._advance(now)
        self.code = code
        self._buckets[-1] = max(self._buckets[-1], code)

    def encode(self, now: float) -> str:
        self._advance(now)
        return b64encode(bytes(self._buckets).rjust(BUCKETS, _NO_DATA)).decode()

    def _advance(self, now: float) -> None:
        opened = max(int(now // self._width) - self._last, 0)
        self._buckets.extend([self.code] * min(opened, BUCKETS))
        self._last += opened
