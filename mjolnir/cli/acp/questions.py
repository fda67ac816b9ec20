"""An agent's questions as requests to an editor, and its replies as answers. Pure."""

from mjolnir.client.api import given
from mjolnir.protocol import Json

CANCEL = {"action": "cancel"}

_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")
_TYPES = {"text": "string", "single_select": "string", "multi_select": "array"}
_KEYWORDS = {
    "min_length": "minLength",
    "max_length": "maxLength",
    "min_items": "minItems",
    "max_items": "maxItems",
} | {
    name: name
    for name in ("title", "description", "default", "pattern", "format", "minimum", "maximum")
}


def permission_request(question: Json, tool_id: str | None) -> Json:
    """`tool_id` is None if the editor has not been told of the call."""
    tool: Json = {"toolCallId": tool_id or question["id"], "title": question["message"]}
    if details := question.get("description"):
        tool["content"] = [{"type": "content", "content": {"type": "text", "text": details}}]
    options = [
        {
            "optionId": option["value"],
            "name": option["title"],
            # An editor that approves by itself must not pick what nobody understands.
            "kind": option["kind"] if option.get("kind") in _KINDS else "reject_once",
        }
        for option in question["fields"][0]["options"]
    ]
    return {"toolCall": tool, "options": options}


def form_request(question: Json) -> Json:
    schema = given(
        type="object",
        title=question.get("title"),
        description=question.get("description"),
        properties={field["id"]: _property(field) for field in question["fields"]},
        required=[field["id"] for field in question["fields"] if field["required"]],
    )
    return {"mode": "form", "message": question["message"], "requestedSchema": schema}


def answer_from(question: Json, result: Json) -> Json:
    """Whatever is not a clear answer cancels the question."""
    match "tool_permission" in question, result:
        case True, {"outcome": {"outcome": "selected", "optionId": str(choice)}}:
            return {"action": "accept", "content": {question["fields"][0]["id"]: choice}}
        case False, {"action": "accept"}:
            return given(action="accept", content=result.get("content"))
        case False, {"action": "decline"}:
            return {"action": "decline"}
    return CANCEL


def _property(field: Json) -> Json:
    kind = field["kind"]
    choices = [
        given(const=option["value"], title=option["title"], description=option.get("description"))
        for option in field.get("options", ())
    ]
    return given(
        type=_TYPES.get(kind, kind),
        oneOf=choices if kind == "single_select" else None,
        items={"anyOf": choices} if kind == "multi_select" else None,
        **{keyword: field.get(name) for name, keyword in _KEYWORDS.items()},
    )
