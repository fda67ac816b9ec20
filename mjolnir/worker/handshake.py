"""Bringing a newly started agent to the point where it takes prompts."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mjolnir.worker.options import config_options, published_options, with_current
from mjolnir.worker.rpc import Peer
from mjolnir.worker.untrusted import as_object, as_text
from mjolnir.worker.wire import Json

_PROTOCOL_VERSION = 1
_INITIALIZE = {
    "protocolVersion": _PROTOCOL_VERSION,
    "clientInfo": {"name": "mjolnir", "version": "1"},
    "clientCapabilities": {
        "fs": {"readTextFile": False, "writeTextFile": False},
        "terminal": False,
        "elicitation": {"form": {}},
    },
}


class StartFailed(Exception):
    """The agent will not become ready, for the reason in this sentence."""


class _Refused(StartFailed):
    """The agent answered a step with an error."""


class Conversation(NamedTuple):
    native_id: str
    resumed: bool
    options: list[Json]
    notices: list[str]


class Earlier(NamedTuple):
    """A conversation to go on with."""

    native_id: str
    borrowed: bool  # It is another session's.
    private: bool  # Its files are a copy that only this session has.


class Handshake:
    def __init__(self, peer: Peer, step_seconds: float | None) -> None:
        self._peer = peer
        self._step_seconds = step_seconds
        self.step = "initialize"

    async def run(
        self, cwd: str, extra_roots: list[str], modes: Sequence[str], earlier: Earlier | None
    ) -> Conversation:
        capabilities = await self._initialize()
        supported = as_object(capabilities.get("sessionCapabilities"))
        place: Json = {"cwd": cwd, "mcpServers": []}
        notices = []
        if extra_roots and supported.get("additionalDirectories") is not None:
            place["additionalDirectories"] = extra_roots
        elif extra_roots:
            roots = ", ".join(extra_roots)
            notices.append(f"The agent takes only one directory, so it was not given {roots}.")

        native_id, offer = None, None
        if earlier:
            methods = ["session/resume"] if supported.get("resume") is not None else []
            methods += ["session/load"] if capabilities.get("loadSession") else []
            native_id = earlier.native_id
            try:
                if earlier.borrowed:
                    forks = supported.get("fork") is not None
                    native_id = await self._copy(earlier, forks, place)
                offer = await self._reopen(methods, {"sessionId": native_id, **place})
            except _Refused as refusal:
                if not earlier.borrowed:
                    notices.append(f"The agent starts without the earlier conversation. {refusal}")
        resumed = offer is not None
        if offer is None:
            offer = await self._call("session/new", place)
            native_id = as_text(offer.get("sessionId"))
        if not native_id:
            raise StartFailed("The agent answered session/new without a session id.")
        options = await self._set_mode(native_id, offer, modes)
        return Conversation(native_id, resumed, options, notices)

    async def _initialize(self) -> Json:
        result = await self._call("initialize", _INITIALIZE)
        if (version := result.get("protocolVersion")) != _PROTOCOL_VERSION:
            raise StartFailed(f"The agent speaks version {version} of ACP, and Mjolnir speaks 1.")
        return as_object(result.get("agentCapabilities"))

    async def _copy(self, earlier: Earlier, forks: bool, place: Json) -> str:
        """The id of a conversation like the borrowed one, which this session may continue."""
        if forks:
            with suppress(_Refused):
                forked = await self._call("session/fork", {"sessionId": earlier.native_id, **place})
                if native_id := as_text(forked.get("sessionId")):
                    return native_id
        if earlier.private:
            return earlier.native_id
        raise _Refused("It cannot copy a conversation.")

    async def _reopen(self, methods: list[str], params: Json) -> Json:
        refusal = _Refused("It offers no way to load one.")
        for method in methods:
            try:
                return await self._call(method, params)
            except _Refused as latest:
                refusal = latest
        raise refusal

    async def _set_mode(self, native_id: str, offer: Json, modes: Sequence[str]) -> list[Json]:
        """Set the best mode on offer, and return the options as they then stand."""
        options = published_options(offer)
        option = next((option for option in options if option["key"] == "mode"), {})
        offered = [choice["value"] for choice in option.get("choices", ())]
        mode = next((mode for mode in modes if mode in offered), None)
        if mode is None or mode == option["current"]:
            return options
        if setting := config_options(offer).get("mode"):
            params = {"sessionId": native_id, "configId": setting["id"], "value": mode}
            changed = await self._call("session/set_config_option", params)
            options = published_options({**offer, **changed})
        else:
            await self._call("session/set_mode", {"sessionId": native_id, "modeId": mode})
        return with_current(options, "mode", mode)

    async def _call(self, method: str, params: Json) -> Json:
        self.step = method
        pending = self._peer.call(method, params)
        await asyncio.wait([pending], timeout=self._step_seconds)
        if not pending.done():
            raise StartFailed(f"The agent did not answer {method} in {self._step_seconds:g} s.")
        result, error = pending.result()
        if error is not None:
            detail = f" {json.dumps(error['data'])}" if error.get("data") else ""
            raise _Refused(f"The agent refused {method}: {error.get('message')}{detail}")
        return result or {}
