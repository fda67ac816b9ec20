"""Holding the GitHub stand-in, and what it is sent, to GitHub's published OpenAPI description."""

import json
import re
from pathlib import Path

import jsonschema_rs

DOCUMENT = json.loads(Path(__file__).with_suffix(".json").read_text())
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "null": None}


def operation_for(method, path, query, body):
    """It fails unless the request is one that GitHub describes."""
    for template in sorted(DOCUMENT["paths"], key=lambda each: each.count("{")):
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path):
            operation = DOCUMENT["paths"][template][method.lower()]
            break
    else:
        raise AssertionError(f"GitHub has no {path}")
    parameters = {each["name"]: each for each in map(_resolved, operation["parameters"])}
    for name, text in query.items():
        schema = parameters[name]["schema"]
        _validate(int(text) if schema["type"] == "integer" else text, schema)
    if body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        _completed(body, schema)
        _validate(body, schema)
    return operation


def answer_for(operation, status, value):
    """With a blank for each required field that it lacks. It fails for one that GitHub lacks."""
    response = _resolved(operation["responses"][str(status)])
    if "content" not in response:
        return value
    schema = response["content"]["application/json"]["schema"]
    _validate(whole := _completed(value, schema), schema)
    return whole


def _validate(value, schema):
    schema = {**schema, "components": DOCUMENT["components"]}
    jsonschema_rs.Draft7Validator(schema, validate_formats=False).validate(value)


def _resolved(schema):
    while "$ref" in schema:
        _, _, kind, name = schema["$ref"].split("/")
        schema = DOCUMENT["components"][kind][name]
    return schema


def _completed(value, schema):
    schema = _resolved(schema)
    if not isinstance(value, dict | list):
        return value
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        kind = "object" if isinstance(value, dict) else "array"
        fitting = (each for each in choices if _resolved(each).get("type", kind) == kind)
        return _completed(value, next(fitting))
    if isinstance(value, list):
        return [_completed(each, schema["items"]) for each in value]
    fields = schema.get("properties", {})
    blanks = {name: _blank(fields[name]) for name in schema.get("required", ())}
    return blanks | {name: _completed(each, fields[name]) for name, each in value.items()}


def _blank(schema):
    schema = _resolved(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _blank(choices[0])
    if schema.get("type") == "object":
        return _completed({}, schema)
    return schema["enum"][0] if "enum" in schema else _BLANKS[schema["type"]]
