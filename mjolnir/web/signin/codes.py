"""The secrets that last no longer than the daemon: its six-digit code, and one-time tickets."""

import math
import secrets

from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.model.errors import Invalid
from mjolnir.web.errors import Rejection
from mjolnir.web.signin.keys import is_same

TRIES = 5
FIRST_LOCK_SECONDS, LONGEST_LOCK_SECONDS = 30, 3600
TICKET_SECONDS = 120
MOST_TICKETS = 32

_DIGITS = 6

_log = Logger()


class Code:
    """Wrong guesses count together, wherever they come from, since addresses are cheap."""

    _locked_until: float
    _next_lock: int

    def __init__(self, clock: IReactorTime) -> None:
        self._clock = clock
        self.renew()

    def renew(self) -> None:
        self.digits = f"{secrets.randbelow(10**_DIGITS):0{_DIGITS}}"
        self._forgive()

    @property
    def locked_seconds(self) -> int:
        return max(0, math.ceil(self._locked_until - self._clock.seconds()))

    def check(self, typed: str) -> None:
        if seconds := self.locked_seconds:
            raise Rejection(
                429,
                f"too many wrong codes; try again in {seconds} seconds, or use `mj phone`'s link",
                {"Retry-After": str(seconds)},
            )
        digits = "".join(typed.replace("-", " ").split())
        if len(digits) != _DIGITS or not digits.isdecimal():
            raise Invalid("the code is six digits")
        if not is_same(digits, self.digits):
            self._count_wrong()
            raise Rejection(401, "that is not the code; `mj phone` shows it")
        self._forgive()

    def _count_wrong(self) -> None:
        self._wrong += 1
        if self._wrong % TRIES == 0:
            _log.warn("Sign-in by code is locked for {seconds} s", seconds=self._next_lock)
            self._locked_until = self._clock.seconds() + self._next_lock
            self._next_lock = min(2 * self._next_lock, LONGEST_LOCK_SECONDS)

    def _forgive(self) -> None:
        self._wrong = 0
        self._locked_until = 0.0
        self._next_lock = FIRST_LOCK_SECONDS


class Tickets:
    """Each signs one browser in, soon, so it is of no use later in a history or a process list."""

    def __init__(self, clock: IReactorTime) -> None:
        self._clock = clock
        self._deadlines: dict[str, float] = {}

    def issue(self) -> str:
        if len(self._deadlines) >= MOST_TICKETS:
            del self._deadlines[next(iter(self._deadlines))]
        ticket = secrets.token_hex(16)
        self._deadlines[ticket] = self._clock.seconds() + TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> bool:
        return self._deadlines.pop(ticket, -math.inf) > self._clock.seconds()

    def withdraw_all(self) -> None:
        self._deadlines.clear()
