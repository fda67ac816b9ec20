"""Rewrite the reference in docs/api.md from a scratch daemon's OpenAPI document.

Run it from the checkout: python -m scripts.api_reference
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.daemon import Daemon

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MARKER = "<!-- The rest is written by `python -m scripts.api_reference`. -->\n"

JSON = "application/json"
LIMITS = {
    "minimum": "from",
    "maximum": "to",
    "minLength": "length from",
    "maxLength": "length to",
    "pattern": "matching",
    "default": "default",
}


def refreshed(page, document):
    written, _ = page.split(MARKER)
    return written + MARKER + "\n".join(reference(document)) + "\n"


def reference(document):
    components = document["components"]
    yield from ("", "## Error statuses", "", "| Status | Meaning |", "|---|---|")
    for name, response in components["responses"].items():
        yield f"| {name.removeprefix('Error')} | {response['description']} |"
    yield from ("", "## Routes", "", "A field marked `?` may be left out.")
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield from ("", f"### {method.upper()} {path}", "", operation["description"], "")
            yield from request(operation, components["schemas"])
            yield from replies(operation)
    yield from ("", "## Shapes", "", "A field marked `?` is absent when it has no value.", "")
    yield from ("| Shape | Fields |", "|---|---|")
    bodies = set(body_names(document))
    for name, schema in components["schemas"].items():
        if name not in bodies:
            yield f'| <a id="{name.lower()}"></a>{name} | {record(schema)} |'


def body_names(document):
    """Those that only a route refers to, and that are therefore written out there."""
    nested = json.dumps(document["components"]["schemas"])
    for operations in document["paths"].values():
        for operation in operations.values():
            if (body := json_body(operation)) and f'"{body["$ref"]}"' not in nested:
                yield name_of(body)


def json_body(operation):
    return operation.get("requestBody", {}).get("content", {}).get(JSON, {}).get("schema")


def request(operation, schemas):
    for place in ("query", "header"):
        given = [each for each in operation["parameters"] if each["in"] == place]
        if fields := [field(each["name"], each["schema"], each.get("required")) for each in given]:
            yield f"- {place.title()}: {', '.join(fields)}"
    if body := json_body(operation):
        if schemas[name_of(body)]["properties"]:
            yield f"- Body: {record(schemas[name_of(body)])}"
    elif "requestBody" in operation:
        yield f"- Body: raw bytes, up to {operation['requestBody']['x-max-bytes'] // 2**20} MiB"


def replies(operation):
    for status, response in operation["responses"].items():
        if "$ref" not in response:
            forms = [content(*each) for each in response.get("content", {}).items()]
            yield f"- {status}: {', or '.join(forms) or 'no body'}"
            for name, header in response["headers"].items():
                if "description" in header:
                    yield f"- Reply header `{name}`: {header['description']}"


def content(content_type, media):
    if "x-events" not in media:
        return type_of(media["schema"]) if content_type == JSON else f"`{content_type}`"
    events = {}
    for event, schema in media["x-events"].items():
        events.setdefault(type_of(schema), []).append(f"`{event}`")
    frames = (f"{', '.join(names)} as {shape}" for shape, names in events.items())
    return f"`{content_type}`, with {'; '.join(frames)}"


def record(schema):
    fields = ", ".join(
        field(name, each, name in schema["required"]) for name, each in schema["properties"].items()
    )
    return ". ".join(filter(None, [fields, schema.get("description")]))


def field(name, schema, required):
    if not required and {"type": "null"} in schema.get("anyOf", ()):
        schema = schema["anyOf"][0]
    limits = [f"{word} {json.dumps(schema[key])}" for key, word in LIMITS.items() if key in schema]
    aside = f" ({', '.join(limits)})" if limits else ""
    aside = aside.replace(", length to ", " to ").replace(", to ", " to ")
    return f"`{name}{'' if required else '?'}` {type_of(schema)}{aside}"


def type_of(schema):
    if "$ref" in schema:
        return f"[{name_of(schema)}](#{name_of(schema).lower()})"
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return " / ".join(f"*{choice}*" for choice in schema["enum"])
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map to {type_of(schema['additionalProperties'])}"
    return schema.get("type", "any")


def name_of(reference):
    return reference["$ref"].rpartition("/")[2]


def main():
    with TemporaryDirectory() as root, Daemon(root) as daemon:
        document = daemon.call("GET", "/openapi.json")
    PAGE.write_text(refreshed(PAGE.read_text(), document))


if __name__ == "__main__":
    main()
