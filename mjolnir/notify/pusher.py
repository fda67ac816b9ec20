"""Keeping browsers' subscriptions, and pushing to them."""

import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from urllib.parse import urlsplit

from attrs import frozen
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime

from mjolnir.model.errors import Failed
from mjolnir.notify.endpoints import check_endpoint
from mjolnir.notify.fan_out import FanOut, Send
from mjolnir.notify.notices import Notice
from mjolnir.notify.retrying_sender import PAUSES, RetryingSender
from mjolnir.notify.webpush import Vapid, check_keys
from mjolnir.shapes.daemon import Delivery
from mjolnir.store.database import Database
from mjolnir.store.notifications import (
    SUBSCRIPTIONS,
    Subscription,
    add_subscription,
    subscriptions_of,
)

_EXPIRED = (404, 410)


@frozen
class PushPolicy:
    contact: str
    allowed_hosts: Collection[str]


@frozen
class Subscriber:
    """`owner` is the token or the browser whose end is also that of its subscriptions."""

    audience: str
    owner: str | None


class Pusher:
    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        sender: RetryingSender,
        load_secret: Callable[[], Awaitable[str]],
        policy: Callable[[], Awaitable[PushPolicy]],
    ) -> None:
        self._clock = clock
        self._database = database
        self._sender = sender
        self._load_secret = load_secret
        self._policy = policy
        self._vapid: Vapid | None = None
        self._loading = DeferredLock()
        self._fan_out: defaultdict[str, FanOut] = defaultdict(FanOut)

    async def public_key(self) -> str:
        return (await self._keys()).public_key

    async def subscribe(
        self, who: Subscriber, endpoint: str, p256dh: str, auth: str
    ) -> Subscription:
        check_endpoint(endpoint, (await self._policy()).allowed_hosts)
        check_keys(p256dh, auth)
        now = int(self._clock.seconds())
        new = Subscription(
            secrets.token_hex(8), who.audience, who.owner, endpoint, p256dh, auth, now
        )
        await self._database.write(add_subscription, new)
        return new

    async def owned_by(self, who: Subscriber) -> list[Subscription]:
        everyone = await self._database.read(subscriptions_of, who.audience)
        return [each for each in everyone if each.owner == who.owner]

    async def drop(self, subscription: Subscription) -> None:
        await self._database.write(SUBSCRIPTIONS.delete, subscription.id)

    async def announce(
        self, audience: str, notice: Notice, pauses: Sequence[float] = PAUSES
    ) -> list[Delivery]:
        everyone = await self._database.read(subscriptions_of, audience)
        return await self.push(audience, everyone, notice, pauses)

    async def push(
        self, audience: str, to: Sequence[Subscription], notice: Notice, pauses: Sequence[float]
    ) -> list[Delivery]:
        sends: list[tuple[str, Send]] = [
            (
                f"push to {urlsplit(each.endpoint).hostname}",
                partial(self._send, each, notice, pauses),
            )
            for each in to
        ]
        return await self._fan_out[audience].make(sends)

    async def _send(self, to: Subscription, notice: Notice, pauses: Sequence[float]) -> None:
        policy, vapid = await self._policy(), await self._keys()
        is_allowed = check_endpoint(to.endpoint, policy.allowed_hosts)
        post_request = vapid.post_request(
            to, notice, policy.contact, self._clock.seconds(), not is_allowed
        )
        status = await self._sender.deliver(post_request, pauses)
        if status in _EXPIRED:
            await self.drop(to)
            raise Failed("the subscription has expired, and is dropped")
        if status >= 300:
            raise Failed(f"the push service answered {status}")

    async def _keys(self) -> Vapid:
        async with self._loading:
            self._vapid = self._vapid or Vapid(await self._load_secret())
            return self._vapid
