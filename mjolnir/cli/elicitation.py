"""An agent's question in words, with the commands that would answer it."""

import json
import shlex

from mjolnir.cli.app import App
from mjolnir.cli.output import visible
from mjolnir.protocol import Json

_PLACEHOLDERS = {"boolean": True, "integer": 0, "number": 0}


def wording(request: Json) -> str:
    """Nothing is hidden: the user may be about to approve a command."""
    title = None if "tool_permission" in request else request.get("title")
    parts = [title, request["message"], request.get("description")]
    return visible("\n".join(dict.fromkeys(filter(None, parts))))


def describe(app: App, session: str, request: Json) -> str:
    respond = f"{app.command_line('respond', session)} --elicitation {shlex.quote(request['id'])}"

    def command(**answer: object) -> str:
        return f"  {respond} {shlex.quote(json.dumps(answer, separators=(',', ':')))}"

    if "tool_permission" in request:
        lines = [f"The agent asks for permission: {wording(request)}"]
        [field] = request["fields"]
        for option in field["options"]:
            accept = command(action="accept", content={field["id"]: option["value"]})
            lines += [f"{visible(option['title'])}:", accept]
        return "\n".join(lines)
    fields = request["fields"]
    example = {field["id"]: _example(field) for field in fields if "custom_answer_for" not in field}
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


def _summary(field: Json) -> str:
    kind = field["kind"].replace("_", " ") + (", required" if field["required"] else "")
    choices = ", ".join(json.dumps(option["value"]) for option in field.get("options", ()))
    about = field.get("description") or (field["title"] if field["title"] != field["id"] else "")
    return visible(" ".join(filter(None, (f"{field['id']} ({kind})", about, choices))))


def _example(field: Json) -> object:
    if "default" in field:
        return field["default"]
    values = [option["value"] for option in field.get("options", ())[:1]]
    if field["kind"] == "multi_select":
        return values
    return values[0] if values else _PLACEHOLDERS.get(field["kind"], "...")
