"""A conversation as people read it: items that grow by parts."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from attrs import evolve, frozen

from mjolnir.model.attachments import Attached
from mjolnir.model.wiki import clipped
from mjolnir.protocol import Json
from mjolnir.protocol.repeated_output import OUTPUT_FIELDS, Repeat

Role = Literal["user", "agent", "thought", "tool", "terminal", "plan", "plan_proposal", "system"]

# These grow by appending text. The others are rebuilt from their fields.
STREAMED_ROLES = ("agent", "thought", "terminal")

_REPEATED_CHARACTERS = 2**18
_PLAN_MARKS = {"completed": "[x]", "in_progress": "[>]"}


@frozen
class TranscriptPart:
    """One change to an item, which it creates if need be."""

    stable_id: str
    role: Role
    ordinal: int
    at_ms: int
    streaming: bool = False
    text: str = ""
    fields: Json | None = None
    repeats: list[Repeat] | None = None
    # Take the text from this stored command, so that a prompt is journaled only once.
    text_of: str | None = None
    attachments: Attached = None


@frozen
class Item:
    stable_id: str
    position: int
    seq: int
    role: Role
    text: str
    created_at_ms: int
    last_changed_at_ms: int
    body: Json
    # A prompt's or a message's files, or the images of the agent or of a tool.
    attachments: Attached = None
    abandoned: bool = False  # A rewind has gone back to before it.


@frozen
class TranscriptPage:
    items: tuple[Item, ...]
    latest_seq: int
    next_after_seq: int


@frozen
class HistoryPage:
    items: tuple[Item, ...]
    has_earlier: bool


def flatten(role: Role, text: str, fields: Json) -> str:
    """An item as plain text. The fields are an agent's, so they may have any shape."""
    if role == "tool":
        heading = f"{fields.get('title') or 'tool call'} [{fields.get('status') or 'pending'}]"
        return "\n".join([heading, *_tool_output(fields), *filter(None, [text])])
    if role == "plan":
        return "\n".join(
            f"{_PLAN_MARKS.get(str(entry.get('status')), '[ ]')} {entry.get('content', '')}"
            for entry in _objects(fields.get("entries"))
        )
    return str(fields["plan"]) if role == "plan_proposal" else text


def with_output_once(item: Item) -> Item:
    """A tool's output is whole in its text, so its body has only the ends of a long one."""
    if item.role != "tool" or len(item.text) <= _REPEATED_CHARACTERS:
        return item
    output = {name: item.body[name] for name in OUTPUT_FIELDS if name in item.body}
    return evolve(item, body=item.body | _clipped_within(output))


def _clipped_within(value: Any) -> Any:
    match value:
        case str():
            return clipped(value, _REPEATED_CHARACTERS)
        case list():
            return [_clipped_within(each) for each in value]
        case dict() if value.get("type") != "diff":
            return {name: _clipped_within(each) for name, each in value.items()}
    return value


def proposed_plan(fields: Json) -> str | None:
    """The plan that a tool call puts up for approval, as an agent leaves its planning mode."""
    arguments = fields.get("rawInput")
    plan = arguments.get("plan") if isinstance(arguments, dict) else None
    return plan if isinstance(plan, str) else None


def question_text(request: Json) -> str:
    """An agent's question or request for permission, as the transcript keeps it."""
    heading = "Permission requested" if "tool_permission" in request else "Question"
    details = (each.get("description") for each in request.get("fields", ()))
    lines = dict.fromkeys([request.get("message"), request.get("description"), *details])
    return f"{heading}: " + "\n".join(filter(None, lines))


def answer_text(action: object, answer: str | None) -> str:
    if action == "accept":
        return f"Answered: {answer}" if answer else "Accepted."
    return {"decline": "Declined.", "cancel": "Dismissed."}.get(str(action), "Left unanswered.")


def _tool_output(fields: Json) -> Iterator[str]:
    content = list(_objects(fields.get("content")))
    for block in content:
        inner = block.get("content")
        if isinstance(inner, dict) and isinstance(inner.get("text"), str):
            yield inner["text"]
        elif block.get("type") == "diff":
            yield f"edit {block.get('path')}"
    if not content and isinstance(fields.get("rawOutput"), str):
        yield fields["rawOutput"]


def _objects(value: object) -> Iterable[Json]:
    return (item for item in value if isinstance(item, dict)) if isinstance(value, list) else ()
