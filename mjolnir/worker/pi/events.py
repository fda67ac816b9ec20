"""Pi's events and tool calls, in the words of ACP."""

from __future__ import annotations

import os

from mjolnir.harnesses.loose_json import count_at, items_at, object_at, text_at
from mjolnir.protocol import Json
from mjolnir.system.search_paths import is_under

_CHUNKS = {"text_delta": "agent_message_chunk", "thinking_delta": "agent_thought_chunk"}
_KINDS = {
    **dict.fromkeys(("read", "ls"), "read"),
    **dict.fromkeys(("grep", "find"), "search"),
    **dict.fromkeys(("edit", "write"), "edit"),
    "bash": "execute",
}
_COUNTS = {
    "inputTokens": "input",
    "outputTokens": "output",
    "cachedReadTokens": "cacheRead",
    "cachedWriteTokens": "cacheWrite",
    "totalTokens": "totalTokens",
}


def update_of(event: Json, message_id: str) -> Json | None:
    part = object_at(event, "assistantMessageEvent")
    if chunk := _CHUNKS.get(str(part.get("type"))):
        content = {"type": "text", "text": part.get("delta")}
        return {"sessionUpdate": chunk, "messageId": message_id, "content": content}
    if event.get("type") == "tool_execution_start":
        return {"sessionUpdate": "tool_call", "status": "in_progress", **tool_call(event)}
    if event.get("type") == "tool_execution_end":
        results = items_at(event, "result", "content")
        return {
            "sessionUpdate": "tool_call_update",
            "toolCallId": event.get("toolCallId"),
            "status": "failed" if event.get("isError") else "completed",
            "content": [{"type": "content", "content": each} for each in results],
        }
    return None


def tool_call(event: Json) -> Json:
    name, path = str(event.get("toolName")), text_at(event, "args", "path")
    return {
        "toolCallId": event.get("toolCallId"),
        "title": text_at(event, "args", "command") or (f"{name} {path}" if path else name),
        "kind": _KINDS.get(name, "other"),
        "rawInput": event.get("args"),
    }


def needs_permission(event: Json, mode: str, cwd: str, servers: list[str]) -> bool:
    name = str(event.get("toolName"))
    is_ours = any(name.startswith(f"mcp__{each.replace('-', '_')}__") for each in servers)
    if mode == "allow" or is_ours or _KINDS.get(name) in ("read", "search"):
        return False
    path = str(object_at(event, "args").get("path", ""))
    # Pi expands a path that starts in one of these ways.
    if mode != "ask" or _KINDS.get(name) != "edit" or path.startswith(("~", "@", "file:")):
        return True
    root = os.path.realpath(cwd)
    target = os.path.realpath(os.path.abspath(os.path.join(cwd, path)))
    # What is in these two can run commands.
    is_settings = {".git", ".pi"} & set(os.path.relpath(target, root).lower().split("/"))
    return bool(is_settings) or not is_under(target, root)


def usage_of(messages: list[Json]) -> Json:
    return {
        name: sum(count_at(each, "usage", key) or 0 for each in messages)
        for name, key in _COUNTS.items()
    }
