"""Holding replies to the OpenAPI document."""

import jsonschema_rs


def strict_document(daemon):
    """The document, with a field that it does not name made an error."""
    document = daemon.call("GET", "/openapi.json")
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False
    return document


def conform(document, schema, value):
    if isinstance(schema, str):
        schema = {"$ref": f"#/components/schemas/{schema}"}
    jsonschema_rs.validate({**schema, "components": document["components"]}, value)
    return value
