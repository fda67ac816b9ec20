"""One-time codes, each good for one token, with one right, in its issuer's workspace."""

import math
import secrets
from collections import deque

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.hub.tokens import HubTokens, check_workspace
from mjolnir.model.errors import Failed
from mjolnir.store.hub.tokens import HubToken, Right
from mjolnir.web.errors import Rejection

ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789"
LIFETIME_SECONDS = 600
MOST_OUTSTANDING = 32
MOST_FAILURES, FAILURE_SECONDS = 10, 60


@frozen
class _Offer:
    workspace: str
    issuer: HubToken | None
    expires_at: float


class Codes:
    """Failures count together wherever they come from, since addresses are cheap."""

    def __init__(self, clock: IReactorTime, tokens: HubTokens, right: Right) -> None:
        self._clock = clock
        self._tokens = tokens
        self._right: Right = right
        self._offers: dict[str, _Offer] = {}
        self._failures = deque([-math.inf] * MOST_FAILURES, MOST_FAILURES)

    def issue(self, workspace: str, issuer: HubToken | None) -> str:
        """The code ends with its issuer. The hub's operator is None."""
        check_workspace(workspace)
        self._offers = {code: each for code, each in self._offers.items() if self._stands(each)}
        if sum(each.workspace == workspace for each in self._offers.values()) >= MOST_OUTSTANDING:
            raise Rejection(429, f"{MOST_OUTSTANDING} codes are outstanding; use one, or wait")
        code = "".join(secrets.choice(ALPHABET) for _ in range(8))
        self._offers[code] = _Offer(workspace, issuer, self._clock.seconds() + LIFETIME_SECONDS)
        return f"{code[:4]}-{code[4:]}"

    async def redeem(self, typed: str, label: str) -> tuple[str, HubToken]:
        now = self._clock.seconds()
        if (wait := self._failures[0] + FAILURE_SECONDS - now) > 0:
            seconds = str(math.ceil(wait))
            message = f"too many wrong codes; try again in {seconds} seconds"
            raise Rejection(429, message, {"Retry-After": seconds})
        code = "".join(filter(str.isalnum, typed)).upper()
        # Taken before anything is awaited, so that only one of two rivals gets it.
        offer = self._offers.pop(code, None)
        if offer is None or not self._stands(offer):
            self._failures.append(now)
            raise Rejection(401, "that code is wrong, used or expired")
        try:
            return await self._tokens.issue(label, offer.workspace, [self._right])
        except Failed:
            self._offers[code] = offer
            raise

    def _stands(self, offer: _Offer) -> bool:
        is_backed = offer.issuer is None or any(
            each.id == offer.issuer.id for each in self._tokens.all
        )
        return is_backed and offer.expires_at > self._clock.seconds()
