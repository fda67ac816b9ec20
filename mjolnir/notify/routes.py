"""The push routes that a daemon's control API and a hub share."""

from collections.abc import Callable

from attrs import frozen
from klein import Klein
from twisted.web.http import Request

from mjolnir.model.errors import NotFound
from mjolnir.notify.notices import TEST
from mjolnir.notify.pusher import Pusher, Subscriber
from mjolnir.shapes.daemon import Deliveries
from mjolnir.store.notifications import Subscription
from mjolnir.web.handlers import typed

_BODY_BYTES = 8192


@frozen
class PushInfo:
    """`reason` says why it is not enabled."""

    enabled: bool
    reason: str | None = None
    vapid_public_key: str | None = None


@frozen
class PushKeys:
    p256dh: str
    auth: str


@frozen
class NewPushSubscription:
    """What a browser's `PushSubscription.toJSON()` gives. The push service tells of expiry."""

    endpoint: str
    keys: PushKeys
    expirationTime: float | None = None


@frozen
class PushEndpoint:
    endpoint: str | None = None


@frozen
class PushSubscription:
    endpoint: str
    created_at: int

    @classmethod
    def of(cls, stored: Subscription) -> "PushSubscription":
        return cls(stored.endpoint, stored.created_at)


@frozen
class PushSubscriptions:
    subscriptions: list[PushSubscription]


@frozen
class PushResource:
    app = Klein()

    _pusher: Pusher
    _subscriber: Callable[[Request], Subscriber]
    _why_not: str | None = None

    @app.route("/push/info", methods=["GET"])
    @typed()
    async def info(self) -> PushInfo:
        """Give the key that a browser subscribes with."""
        if self._why_not:
            return PushInfo(False, self._why_not)
        return PushInfo(True, None, await self._pusher.public_key())

    @app.route("/push/subscriptions", methods=["POST"])
    @typed(status=201, limit=_BODY_BYTES)
    async def subscribe(self, request: Request, body: NewPushSubscription) -> PushSubscription:
        """Push to a browser when a session waits, fails or finishes."""
        who, keys = self._subscriber(request), body.keys
        stored = await self._pusher.subscribe(who, body.endpoint, keys.p256dh, keys.auth)
        return PushSubscription.of(stored)

    @app.route("/push/subscriptions", methods=["GET"])
    @typed()
    async def subscriptions(self, request: Request) -> PushSubscriptions:
        """List the caller's push subscriptions."""
        owned = await self._pusher.owned_by(self._subscriber(request))
        return PushSubscriptions([PushSubscription.of(each) for each in owned])

    @app.route("/push/subscriptions", methods=["DELETE"])
    @typed(status=204, limit=_BODY_BYTES)
    async def unsubscribe(self, request: Request, body: PushEndpoint) -> None:
        """End the caller's push subscriptions, or the one with this endpoint."""
        for each in await self._pusher.owned_by(self._subscriber(request)):
            if body.endpoint in (None, each.endpoint):
                await self._pusher.drop(each)

    @app.route("/push/test", methods=["POST"])
    @typed()
    async def test(self, request: Request) -> Deliveries:
        """Push a test message to the caller's subscriptions, and say how each went."""
        who = self._subscriber(request)
        if not (owned := await self._pusher.owned_by(who)):
            raise NotFound("this device has no push subscription")
        return Deliveries(await self._pusher.push(who.audience, owned, TEST, pauses=()))
