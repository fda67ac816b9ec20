"""An agent's questions as requests to an editor, and its replies as answers. Pure."""

from mjolnir.client.json_object import given
from mjolnir.client.shapes import Answer, Elicitation, ElicitationField
from mjolnir.protocol import Json

CANCEL = Answer(action="cancel")

_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")
_TYPES = {"text": "string", "single_select": "string", "multi_select": "array"}


def permission_request(question: Elicitation, tool_id: str | None) -> Json:
    """`tool_id` is None if the editor has not been told of the call."""
    tool: Json = {"toolCallId": tool_id or question.id, "title": question.message}
    if details := question.description:
        tool["content"] = [{"type": "content", "content": {"type": "text", "text": details}}]
    options = [
        {
            "optionId": option.value,
            "name": option.title,
            # An editor that approves by itself must not pick what nobody understands.
            "kind": option.kind if option.kind in _KINDS else "reject_once",
        }
        for option in question.fields[0].options or ()
    ]
    return {"toolCall": tool, "options": options}


def form_request(question: Elicitation) -> Json:
    schema = given(
        type="object",
        title=question.title,
        description=question.description,
        properties={field.id: _property(field) for field in question.fields},
        required=[field.id for field in question.fields if field.required],
    )
    return {"mode": "form", "message": question.message, "requestedSchema": schema}


def answer_from(question: Elicitation, result: Json) -> Answer:
    """Whatever is not a clear answer cancels the question."""
    match question.tool_permission is not None, result:
        case True, {"outcome": {"outcome": "selected", "optionId": str(choice)}}:
            return Answer(action="accept", content={question.fields[0].id: choice})
        case False, {"action": "accept"}:
            return Answer(action="accept", content=result.get("content"))
        case False, {"action": "decline"}:
            return Answer(action="decline")
    return CANCEL


def _property(field: ElicitationField) -> Json:
    kind = field.kind
    choices = [
        given(const=option.value, title=option.title, description=option.description)
        for option in field.options or ()
    ]
    return given(
        type=_TYPES.get(kind, kind),
        oneOf=choices if kind == "single_select" else None,
        items={"anyOf": choices} if kind == "multi_select" else None,
        minLength=field.min_length,
        maxLength=field.max_length,
        minItems=field.min_items,
        maxItems=field.max_items,
        title=field.title,
        description=field.description,
        default=field.default,
        pattern=field.pattern,
        format=field.format,
        minimum=field.minimum,
        maximum=field.maximum,
    )
