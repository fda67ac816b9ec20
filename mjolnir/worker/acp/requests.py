"""Requests to an agent that must be answered in time."""

from __future__ import annotations

import asyncio
import json

from mjolnir.protocol import Json
from mjolnir.protocol.jsonrpc import RpcPeer


class RequestFailed(Exception):
    """The agent did not do what it was asked, for the reason in this sentence."""


class RequestRefused(RequestFailed):
    """A request that the agent answered with an error."""


class RequestTimedOut(RequestFailed):
    """A request that the agent did not answer in time."""


class AgentRequests:
    def __init__(self, peer: RpcPeer, seconds: float | None) -> None:
        self._peer = peer
        self._seconds = seconds
        self.latest = "initialize"

    async def call(self, method: str, params: Json) -> Json:
        self.latest = method
        pending = self._peer.call(method, params)
        await asyncio.wait([pending], timeout=self._seconds)
        if not pending.done():
            raise RequestTimedOut(f"The agent did not answer {method} in {self._seconds:g} s.")
        result, error = pending.result()
        if error is not None:
            detail = f" {json.dumps(error['data'])}" if error.get("data") else ""
            raise RequestRefused(f"The agent refused {method}: {error.get('message')}{detail}")
        return result or {}
