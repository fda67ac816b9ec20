"""Wiring for Web Push, which a daemon and a hub both send."""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mjolnir.concurrency import InThread
from mjolnir.daemon.listening.token import load_token
from mjolnir.model.errors import Failed
from mjolnir.notify.http_post import HttpPoster
from mjolnir.notify.pusher import Pusher, PushPolicy
from mjolnir.notify.retrying_sender import RetryingSender
from mjolnir.store.database import Database
from mjolnir.web.outgoing import Outgoing


def wire_pushing(
    reactor: Any,
    environ: Mapping[str, str],
    in_thread: InThread,
    database: Database,
    directory: str,
    policy: Callable[[], Awaitable[PushPolicy]],
) -> tuple[Pusher, RetryingSender]:
    path = os.path.join(directory, "push-key")

    async def load_secret() -> str:
        try:
            return await in_thread(load_token, path)
        except OSError as error:
            raise Failed(f"cannot use {path}: {error.strerror}") from None

    sender = RetryingSender(reactor, HttpPoster(Outgoing(reactor, environ), in_thread))
    return Pusher(reactor, database, sender, load_secret, policy), sender
