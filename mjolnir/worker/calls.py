"""Requests to an agent that must be answered in time."""

from __future__ import annotations

import asyncio
import json

from mjolnir.worker.rpc import Peer
from mjolnir.worker.wire import Json


class CallFailed(Exception):
    """The agent did not do what it was asked, for the reason in this sentence."""


class Refused(CallFailed):
    """It answered, and the answer was no."""


class TimedOut(CallFailed):
    """It did not answer."""


class Calls:
    def __init__(self, peer: Peer, seconds: float | None) -> None:
        self._peer = peer
        self._seconds = seconds
        self.latest = "initialize"

    async def call(self, method: str, params: Json) -> Json:
        self.latest = method
        pending = self._peer.call(method, params)
        await asyncio.wait([pending], timeout=self._seconds)
        if not pending.done():
            raise TimedOut(f"The agent did not answer {method} in {self._seconds:g} s.")
        result, error = pending.result()
        if error is not None:
            detail = f" {json.dumps(error['data'])}" if error.get("data") else ""
            raise Refused(f"The agent refused {method}: {error.get('message')}{detail}")
        return result or {}
