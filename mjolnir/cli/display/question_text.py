"""An agent's question in words, with the commands that would answer it."""

import json
import shlex

from mjolnir.cli.app import App
from mjolnir.cli.display.output import visible
from mjolnir.client.shapes import Elicitation, ElicitationField

_PLACEHOLDERS = {"boolean": True, "integer": 0, "number": 0}


def wording(request: Elicitation) -> str:
    """Nothing is hidden: the user may be about to approve a command."""
    title = None if request.tool_permission else request.title
    parts = [title, request.message, request.description]
    return visible("\n".join(dict.fromkeys(filter(None, parts))))


def describe(app: App, session: str, request: Elicitation) -> str:
    respond = f"{app.command_line('respond', session)} --elicitation {shlex.quote(request.id)}"

    def command(**answer: object) -> str:
        return f"  {respond} {shlex.quote(json.dumps(answer, separators=(',', ':')))}"

    if request.tool_permission:
        lines = [f"The agent asks for permission: {wording(request)}"]
        [field] = request.fields
        for option in field.options or ():
            accept = command(action="accept", content={field.id: option.value})
            lines += [f"{visible(option.title)}:", accept]
        return "\n".join(lines)
    fields = request.fields
    example = {field.id: _example(field) for field in fields if not field.custom_answer_for}
    return "\n".join(
        [
            f"The agent asks: {wording(request)}",
            *(f"  {_summary(field)}" for field in fields),
            "Answer, with your own values:",
            command(action="accept", content=example),
            "Or decline:",
            command(action="decline"),
        ]
    )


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
