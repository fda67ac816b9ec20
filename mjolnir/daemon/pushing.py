"""Wiring for Web Push, which a daemon and a hub both send."""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mjolnir.concurrency import InThread
from mjolnir.daemon.token import load_token
from mjolnir.model.errors import Failed
from mjolnir.notify.courier import Courier
from mjolnir.notify.outbound import Outbound
from mjolnir.notify.pusher import Pusher, PushPolicy
from mjolnir.store.database import Database
from mjolnir.web.outgoing import Outgoing


def wire_pushing(
    reactor: Any,
    environ: Mapping[str, str],
    in_thread: InThread,
    database: Database,
    directory: str,
    policy: Callable[[], Awaitable[PushPolicy]],
) -> tuple[Pusher, Courier]:
    path = os.path.join(directory, "push-key")

    async def load_secret() -> str:
        try:
            return await in_thread(load_token, path)
        except OSError as error:
            raise Failed(f"cannot use {path}: {error.strerror}") from None

    courier = Courier(reactor, Outbound(Outgoing(reactor, environ), in_thread))
    return Pusher(reactor, database, courier, load_secret, policy), courier
