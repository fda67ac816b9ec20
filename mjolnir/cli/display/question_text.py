"""An agent's question in words, with the commands that would answer it."""

import json
import shlex
from collections.abc import Sequence

from mjolnir.cli.app import App
from mjolnir.cli.display.output import one_line, visible
from mjolnir.client.shapes import Elicitation, ElicitationField

_PLACEHOLDERS = {"boolean": True, "integer": 0, "number": 0}
_TITLE_WIDTH = 2000


def wording(request: Elicitation) -> str:
    """Nothing is hidden: the user may be about to approve a command."""
    title = None if request.tool_permission else request.title
    parts = [title, request.message, request.description]
    return visible("\n".join(dict.fromkeys(filter(None, parts))))


def main_field(request: Elicitation) -> ElicitationField | None:
    """The one field that a short answer fills, if the others can do without."""
    fields = [each for each in request.fields if not each.custom_answer_for]
    fields = [each for each in fields if each.required] or fields
    return fields[0] if len(fields) == 1 else None


def describe_all(app: App, session: str, requests: Sequence[Elicitation]) -> str:
    return "\n\n".join(describe(app, session, each, len(requests) > 1) for each in requests)


def describe(app: App, session: str, request: Elicitation, by_id: bool = False) -> str:
    respond = f"  {app.command_line('respond', session)}"
    respond += f" --elicitation {shlex.quote(request.id)}" * by_id
    opening = "The agent asks for permission" if request.tool_permission else "The agent asks"
    lines, field = [f"{opening}: {wording(request)}"], main_field(request)
    if not request.tool_permission:
        lines += (f"  {_summary(each)}" for each in request.fields)
    if field and field.options:
        for number, option in enumerate(field.options, 1):
            lines.append(f"{respond} {number}  # {one_line(option.title, _TITLE_WIDTH)}")
    elif field and field.kind != "boolean":
        lines.append(f'{respond} "ANSWER"')
    elif field or not request.fields:
        lines.append(f"{respond} yes")
    else:
        content = {each.id: _example(each) for each in request.fields if not each.custom_answer_for}
        example = json.dumps({"action": "accept", "content": content}, separators=(",", ":"))
        lines.append(f"{respond} {shlex.quote(example)}  # with your own values")
    return "\n".join([*lines, f"{respond} --decline"])


def _summary(field: ElicitationField) -> str:
    kind = field.kind.replace("_", " ") + (", required" if field.required else "")
    choices = ", ".join(json.dumps(option.value) for option in field.options or ())
    about = field.description or (field.title if field.title != field.id else "")
    return visible(" ".join(filter(None, (f"{field.id} ({kind})", about, choices))))


def _example(field: ElicitationField) -> object:
    if field.default is not None:
        return field.default
    values = [option.value for option in (field.options or ())[:1]]
    if field.kind == "multi_select":
        return values
    return values[0] if values else _PLACEHOLDERS.get(field.kind, "...")
