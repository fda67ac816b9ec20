"""Write the generated parts of docs/reference from the commands, the config classes and the routes.

Run it from the checkout: python -m scripts.reference
"""

import ast
import inspect
import json
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin

import attrs
import click

from mjolnir.cli.main import SECTIONS, mj
from mjolnir.config.features import Appearance, ModelChoice
from mjolnir.config.kubernetes import PodSettings
from mjolnir.config.listeners import Address
from mjolnir.config.root import Config
from mjolnir.harnesses import HARNESSES
from tests.support.daemon import Daemon

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
MARKER = "<!-- The rest is written by `python -m scripts.reference`. -->\n"
JSON = "application/json"


def pages(openapi):
    """What each page should hold. The part above its marker is written by hand."""
    parts = {"cli.md": commands(), "configuration.md": tables(), "api.md": api(openapi)}
    for name, lines in parts.items():
        written, _ = (REFERENCE / name).read_text().split(MARKER)
        yield REFERENCE / name, written + MARKER + "\n".join(lines) + "\n"


def one_line(text):
    return " ".join(text.replace("\b", "").split())


def listed(names, separator=", "):
    return separator.join(f"`{name}`" for name in names)


# The command line


def commands():
    """An option that several commands share is described once, at the end."""
    context = click.Context(mj)
    sections = {
        heading: [each for name in names for each in below(mj.get_command(context, name), name)]
        for heading, names in SECTIONS.items()
    }
    everywhere = options_of(mj)
    uses = Counter(o for found in sections.values() for _, each in found for o in options_of(each))
    commonest = {long_name(option): option for option, _ in reversed(uses.most_common())}.values()
    shared = [o for o in uses if uses[o] > 2 and o in commonest and o not in everywhere]

    yield from ("", "## Global options", "", *map(option_line, everywhere))
    for heading, found in sections.items():
        yield from ("", f"## {heading}")
        for name, command in found:
            options = [option for option in options_of(command) if option not in everywhere]
            arguments = command.collect_usage_pieces(context)[1:]
            text = f"**`{' '.join(['mj', name, *arguments])}`** {one_line(command.help)}"
            if names := [long_name(option) for option in options if option in shared]:
                text += f" Takes {listed(names)}."
            yield from ("", text)
            if own := [option_line(option) for option in options if option not in shared]:
                yield from ("", *own)
    yield from ("", "## Shared options", "", *map(option_line, shared))


def below(command, path):
    is_group = isinstance(command, click.Group)
    if not is_group or command.invoke_without_command:
        yield path, command
    for name in command.commands if is_group else ():
        yield from below(command.commands[name], f"{path} {name}")


def options_of(command):
    options = (each for each in command.params if isinstance(each, click.Option))
    return list(filter(None, (each.get_help_record(click.Context(command)) for each in options)))


def long_name(option):
    return option[0].split(", ")[-1].split()[0]


def option_line(option):
    return f"- `{option[0]}`: {one_line(option[1])}"


# The configuration


def tables():
    descriptions = field_docstrings(Config)
    for field in attrs.fields(Config):
        if not field.eq:
            continue
        cls, heading = field.type, f"`[{field.name}]`"
        if get_origin(cls) is Mapping:
            cls, heading = get_args(cls)[1], f"`[{field.name}.ID]`"
        yield from ("", f"## {'Appearance' if cls is Appearance else heading}", "")
        yield from (descriptions[field.name], "", *keys(cls))


def keys(cls, prefix=""):
    """It raises KeyError for a field that has no docstring."""
    descriptions = field_docstrings(cls)
    for field in attrs.fields(cls):
        name = prefix + field.name
        if name == "id":
            continue
        if inner := table_in(field.type):
            yield from keys(inner, "" if inner is PodSettings else f"{name}.")
            continue
        if name == "harness_options":
            name = "`, `".join(key for each in HARNESSES.values() for key in each.option_keys)
        text = f"- `{name}`{default_of(field)}: {descriptions[field.name]}"
        if get_origin(field.type) is Literal:
            text += f" One of {listed(get_args(field.type))}."
        yield text


def table_in(kind):
    if isinstance(kind, type) and attrs.has(kind):
        return None if kind in (Address, ModelChoice) else kind
    return next(filter(None, map(table_in, get_args(kind))), None) if not is_text(kind) else None


def is_text(kind):
    """Whether it may be written as a string, as a value that can come from a secret may."""
    return str in get_args(kind) or any(map(is_text, get_args(kind)))


def default_of(field):
    if field.default is attrs.NOTHING:
        return "" if field.type is Address else " (required)"
    if field.default in (None, "", ()) or isinstance(field.default, attrs.Factory):
        return ""
    return f" (`{json.dumps(field.default)}`)"


def field_docstrings(cls):
    (definition,) = ast.parse(inspect.getsource(cls)).body
    return {
        field.target.id: one_line(after.value.value)
        for field, after in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


# The routes


def api(document):
    """Fields are only named, since the daemon serves the document with their types and bounds."""
    schemas = document["components"]["schemas"]
    yield from ("", "## Error statuses", "")
    for name, response in document["components"]["responses"].items():
        yield f"- {name.removeprefix('Error')}: {response['description']}"
    yield from ("", "## Routes", "", "A field marked `?` may be left out.", "")
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            parts = [operation["description"], *request(operation, schemas), *replies(operation)]
            yield f"- **`{method.upper()} {path}`** {' '.join(parts)}"
    yield from ("", "## Shapes", "", "A field marked `?` is absent when it has no value.", "")
    written_out = set(request_only_shapes(document))
    for name, schema in schemas.items():
        if name not in written_out:
            yield f"- **{name}**: {fields_of(schema)}."


def request_only_shapes(document):
    nested = json.dumps(document["components"]["schemas"])
    for operations in document["paths"].values():
        for operation in operations.values():
            if (body := json_body(operation)) and f'"{body["$ref"]}"' not in nested:
                yield from shapes_in(body)


def json_body(operation):
    return operation.get("requestBody", {}).get("content", {}).get(JSON, {}).get("schema")


def request(operation, schemas):
    for place in ("query", "header"):
        given = [each for each in operation["parameters"] if each["in"] == place]
        if fields := [field(each["name"], each["schema"], each.get("required")) for each in given]:
            yield f"{place.title()}: {', '.join(fields)}."
    if body := json_body(operation):
        (name,) = shapes_in(body)
        if schemas[name]["properties"]:
            notes = schemas[name].get("description", "")
            yield f"Body: {fields_of(schemas[name])}. {notes}".strip()
    elif "requestBody" in operation:
        yield "Body: raw bytes."


def replies(operation):
    for status, response in operation["responses"].items():
        if "$ref" not in response:
            forms = [content(*each) for each in response.get("content", {}).items()]
            yield f"**{status}** {' or '.join(forms)}".strip() + "."
            for name, header in response.get("headers", {}).items():
                if "description" in header:
                    yield f"Header `{name}`: {header['description']}"


def content(content_type, media):
    if "x-events" in media:
        frames = (field(event, schema, True) for event, schema in media["x-events"].items())
        return f"events: {', '.join(frames)}"
    shapes = list(shapes_in(media["schema"])) if content_type == JSON else []
    return " or ".join(shapes) or f"`{content_type}`"


def fields_of(schema):
    properties = schema["properties"].items()
    return ", ".join(field(name, each, name in schema["required"]) for name, each in properties)


def field(name, schema, required):
    kinds = "/".join(shapes_in(schema))
    return f"`{name}{'' if required else '?'}`" + (f" ({kinds})" if kinds else "")


def shapes_in(schema):
    """The shapes that a schema refers to, or the values that it allows."""
    if "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2]
    yield from (f"*{choice}*" for choice in schema.get("enum", ()))
    for inner in (
        *schema.get("anyOf", ()),
        schema.get("items"),
        schema.get("additionalProperties"),
    ):
        if isinstance(inner, dict):
            yield from shapes_in(inner)


def main():
    with TemporaryDirectory() as root, Daemon(root) as daemon:
        openapi = daemon.call("GET", "/openapi.json")
    for path, text in pages(openapi):
        path.write_text(text)


if __name__ == "__main__":
    main()
