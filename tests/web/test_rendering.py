import json
from typing import Any, Literal

from attrs import frozen

from mjolnir.web.rendering import render


@frozen
class Text:
    kind: Literal["text"]
    note: str | None = None


@frozen
class Tool:
    result: str | None


@frozen
class Page:
    items: tuple[Text | Tool, ...]
    extra: dict[str, Any]
    more: bool = False


def test_only_a_field_that_defaults_to_none_is_left_out():
    page = Page((Text("text"), Tool(None)), {"none": None, "nested": [Text("text", "a")]})
    assert json.loads(render(page)) == {
        "items": [{"kind": "text"}, {"result": None}],
        "extra": {"none": None, "nested": [{"kind": "text", "note": "a"}]},
        "more": False,
    }


def test_what_an_agent_may_send_is_still_rendered():
    page = Page((Tool("é\ud800"),), {"big": 2**70})
    rendered = json.loads(render(page))
    assert (rendered["items"], rendered["extra"]) == ([{"result": "é?"}], {"big": 2**70})
