"""What lets a `JsonObject` stand in for a shape, and the typed clients read a later daemon."""

import ast
import pkgutil
from importlib import import_module
from pathlib import Path

import attrs

import mjolnir
from mjolnir import shapes
from mjolnir.client import results
from mjolnir.client.json_object import OMITTED_VALUES, JsonObject, read
from mjolnir.shapes.annotations import is_omittable

SHAPES = {
    each
    for module in pkgutil.iter_modules(shapes.__path__, "mjolnir.shapes.")
    for each in vars(import_module(module.name)).values()
    if isinstance(each, type) and attrs.has(each)
}
FIELDS = [field for shape in SHAPES for field in attrs.fields(shape)]


def test_a_field_that_is_left_out_reads_as_its_default():
    defaults = {(each.name, each.default) for each in FIELDS if is_omittable(each)}
    assert {each for each in defaults if each[1] is not None} == set(OMITTED_VALUES.items())
    # Only a request leaves out `items`.
    assert all(getattr(JsonObject(), n) == default for n, default in defaults if n != "items")


def test_no_field_is_hidden_by_a_method_of_dictionaries():
    assert {each.name for each in FIELDS} & set(dir(dict)) == {"items"}
    page = read(b'{"items": [{"body": {"items": 1}}], "novel": 2}', object)
    assert list(page.items[0].body.items()) == [("items", 1)]
    assert page["novel"] == 2


def test_requests_are_made_only_from_keywords():
    """mypy would allow a positional argument, which a `JsonObject` cannot name."""
    calls = []
    for file in Path(mjolnir.__file__).parent.rglob("*.py"):
        if "from mjolnir.client.shapes import" in (source := file.read_text()):
            nodes = list(ast.walk(ast.parse(source)))
            imports = [n for n in nodes if getattr(n, "module", "") == "mjolnir.client.shapes"]
            names = {alias.name for each in imports for alias in each.names}
            calls += [n for n in nodes if getattr(getattr(n, "func", 0), "id", "") in names]
    assert calls
    assert [ast.unparse(each) for each in calls if each.args] == []


def test_the_typed_clients_ignore_what_a_later_daemon_adds():
    field = {"id": "name", "kind": "novel"}
    asked = {"id": "q", "message": "Who?", "fields": [field], "novel": 1}
    question = results.converter.structure(asked, results.Elicitation)
    assert (question.fields, question.fields[0].id) == ((field,), "name")
    usage = {"scope": "novel", "total_tokens": 3, "input_tokens": 2, "output_tokens": 1}
    assert results.converter.structure(usage, results.Usage).scope == "novel"
