"""One conversation with Pi: its settings, its turns and its questions."""

from __future__ import annotations

import asyncio
import glob
import json
import os
from collections.abc import Sequence

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.loose_json import object_at, text_at
from mjolnir.harnesses.storage import TranscriptStorage, is_plain_name
from mjolnir.protocol import Json
from mjolnir.protocol.json_values import as_objects, parse_object
from mjolnir.protocol.jsonrpc import Reply, RpcPeer
from mjolnir.worker.pi import events
from mjolnir.worker.pi.process import PERMISSION_TITLE, PiProcess, PiRefused

_MODES = ("ask", "allow", "read-only")
_DIALOGS = ("select", "confirm", "input", "editor")
_OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


class PiConversation:
    def __init__(self, client: RpcPeer, native_id: str, params: Json) -> None:
        self._client = client
        self._id = native_id
        self._cwd: str = params["cwd"]
        self._servers: list[Json] = params["mcpServers"]
        self._mode = _MODES[0]
        self._pi = PiProcess(self._heard)
        self._settled = asyncio.Event()
        self._messages: list[Json] = []
        self._message_id = ""
        self._is_cancelled = False

    async def open(self, command: Sequence[str], is_new: bool) -> None:
        where = ("--session-id", self._id) if is_new else ("--session", self._transcript())
        await self._pi.start([*command, *where], self._cwd, self._servers)

    async def close(self) -> None:
        await self._pi.stop()

    async def options(self) -> list[Json]:
        state = await self._pi.call("get_state")
        models = as_objects((await self._pi.call("get_available_models")).get("models"))
        efforts = (await self._pi.call("get_available_thinking_levels"))["levels"]
        return [
            _option("model", _name(object_at(state, "model")), [*map(_name, models)]),
            _option("thought_level", state["thinkingLevel"], efforts),
            _option("mode", self._mode, _MODES),
        ]

    async def configure(self, key: str, value: str) -> None:
        if key == "model":
            provider, _, model = value.partition("/")
            await self._pi.call("set_model", provider=provider, modelId=model)
        elif (
            key == "thought_level"
            and value in (await self._pi.call("get_available_thinking_levels"))["levels"]
        ):
            await self._pi.call("set_thinking_level", level=value)
        elif key == "mode" and value in _MODES:
            self._mode = value
        else:
            raise PiRefused(f"Pi has no {key} called {value!r}")

    async def prompt(self, blocks: list[Json]) -> Json:
        self._messages, self._is_cancelled = [], False
        self._settled.clear()
        text = "\n\n".join(each["text"] for each in blocks if each["type"] == "text")
        images = [each for each in blocks if each["type"] == "image"]
        accepted = await self._pi.call("prompt", message=text, images=images)
        if accepted.get("disposition") != "handled":
            if self._is_cancelled:
                self.cancel()
            await self._settled.wait()
        last = self._messages[-1] if self._messages else {}
        reason = "aborted" if self._is_cancelled else last.get("stopReason")
        if reason == "error":
            raise PiRefused(last.get("errorMessage"))
        stop_reason = {"aborted": "cancelled", "length": "max_tokens"}.get(str(reason), "end_turn")
        return {"stopReason": stop_reason, "usage": events.usage_of(self._messages)}

    def cancel(self) -> None:
        self._is_cancelled = True
        self._pi.send("abort")

    def _transcript(self) -> str:
        """Pi works in the directory that the first line names, which a move has changed."""
        harness = HARNESSES["pi"]
        assert isinstance(harness.storage, TranscriptStorage)
        folder = harness.storage.folder(os.path.realpath(self._cwd), {}).path
        directory = glob.escape(f"{harness.usual_home(os.environ)}/{folder}")
        name = harness.storage.transcript(self._id)
        for path in glob.glob(f"{directory}/{name}") if is_plain_name(self._id) else ():
            with open(path, "rb") as file:
                header = parse_object(file.readline()) or {}
                if header.get("cwd") != self._cwd:
                    with open(f"{path}.new", "wb") as moved:
                        moved.write(json.dumps({**header, "cwd": self._cwd}).encode() + b"\n")
                        moved.writelines(file)
                    os.replace(moved.name, path)
            return path
        raise PiRefused(f"Pi has no conversation {self._id}")

    def _heard(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "message_start":
            self._message_id = os.urandom(8).hex()
        elif kind == "message_end" and text_at(event, "message", "role") == "assistant":
            self._messages.append(event["message"])
        elif kind == "agent_settled":
            self._settled.set()
        elif kind == "extension_ui_request" and event.get("title") == PERMISSION_TITLE:
            self._ask(event["id"], json.loads(event["message"]))
        elif kind == "extension_ui_request" and event.get("method") in _DIALOGS:
            self._pi.send("extension_ui_response", id=event["id"], cancelled=True)
        elif update := events.update_of(event, self._message_id):
            self._client.notify("session/update", {"sessionId": self._id, "update": update})

    def _ask(self, request_id: str, call: Json) -> None:
        def answer(is_allowed: bool) -> None:
            self._pi.send("extension_ui_response", id=request_id, confirmed=is_allowed)

        def answered(reply: Reply) -> None:
            answer(text_at(reply.result, "outcome", "optionId") == "allow")

        servers = [each["name"] for each in self._servers]
        if events.needs_permission(call, self._mode, self._cwd, servers):
            params = {
                "sessionId": self._id,
                "toolCall": events.tool_call(call),
                "options": _OPTIONS,
            }
            self._client.request("session/request_permission", params, answered)
        else:
            answer(True)


def _name(model: Json) -> str:
    return f"{model.get('provider')}/{model.get('id')}"


def _option(category: str, current: str, values: Sequence[str]) -> Json:
    return {
        "id": category,
        "name": category.replace("_", " ").capitalize(),
        "category": category,
        "type": "select",
        "currentValue": current,
        "options": [{"value": each, "name": each} for each in values],
    }
