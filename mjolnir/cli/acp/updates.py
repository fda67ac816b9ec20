"""From transcript items and settings to what an editor is sent. Pure."""

from mjolnir.client.json_object import given
from mjolnir.client.shapes import Item, SessionView
from mjolnir.protocol import Json

_CHUNKS = {
    "user": "user_message_chunk",
    "agent": "agent_message_chunk",
    "thought": "agent_thought_chunk",
    "terminal": "agent_thought_chunk",
}
_STATUSES = ("pending", "in_progress", "completed", "failed")
_TOOL_FIELDS = ("kind", "locations", "rawInput", "rawOutput")
_CATEGORIES = {"model": "model", "effort": "thought_level", "mode": "mode"}


class UpdateTranslator:
    """Remembers which tool calls the editor has heard of."""

    def __init__(self) -> None:
        self._announced: set[str] = set()
        self._tool_ids: dict[str | None, str] = {}

    def of(self, item: Item) -> Json | None:
        role, text, body = item.role, item.text, item.body
        if role == "tool":
            return self._tool(item.stable_id, body)
        if role == "plan":
            return {"sessionUpdate": "plan", "entries": body["entries"]}
        if role == "plan_proposal" or not text:
            return None  # A proposal is in its tool call already.
        if role not in _CHUNKS or body.get("origin"):
            return remark(text)
        return _chunk(role, text) | {"messageId": item.stable_id}

    def tool_id(self, agents_id: str | None) -> str | None:
        """The editor's id for a call. An agent may use its own again in a later turn."""
        return self._tool_ids.get(agents_id)

    def _tool(self, stable_id: str, body: Json) -> Json:
        kind = "tool_call_update" if stable_id in self._announced else "tool_call"
        self._announced.add(stable_id)
        self._tool_ids[stable_id.split(":", 2)[-1]] = stable_id
        status = body.get("status", "pending")
        return given(
            sessionUpdate=kind,
            toolCallId=stable_id,
            title=body.get("title") or "Tool call",
            status=status if status in _STATUSES else "failed",
            # A terminal is one on the target, which the editor cannot open.
            content=[each for each in body.get("content", ()) if each.get("type") != "terminal"],
            **{name: body.get(name) for name in _TOOL_FIELDS},
        )


def _chunk(role: str, text: str) -> Json:
    return {"sessionUpdate": _CHUNKS[role], "content": {"type": "text", "text": text}}


def remark(text: str) -> Json:
    """A remark of Mjolnir's, kept out of what a script would take for the agent's reply."""
    return _chunk("thought", f"\n{text}\n")


def config_options(session: SessionView) -> list[Json]:
    return [
        given(
            id=setting.key,
            name=setting.label,
            category=_CATEGORIES.get(setting.key),
            type="select",
            currentValue=setting.current,
            options=setting.choices,
        )
        for setting in session.config_options
        if setting.current is not None and setting.choices
    ]
