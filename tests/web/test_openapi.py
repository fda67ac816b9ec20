from typing import Annotated, Literal

from attrs import field, frozen, make_class
from klein import Klein

from mjolnir.shapes.annotations import Header, Media, Status, Unread, keywords
from mjolnir.web.handlers import typed
from mjolnir.web.openapi import document
from mjolnir.web.replies import Content
from mjolnir.web.routes import RouteTable
from tests.web.wire import HEADERS, ask, make_site


@keywords(minimum=1)
def positive(instance, attribute, value):
    pass


@frozen
class Draft:
    text: str
    copies: int = field(default=1, validator=positive)


@frozen
class Filter:
    tag: tuple[Literal["a", "b"], ...] = ()


Namesake = make_class("Note", {"page": field(type=int)})


@frozen
class Note:
    """A kept note."""

    author: str | None
    stored: Unread[Namesake]
    parent: "Note | None" = None


class NotesResource:
    app = Klein()

    @app.route("/notes/<int:number>", methods=["POST"])
    @typed(status=201)
    def keep(
        self, number: int, query: Filter, body: Draft
    ) -> Note | Annotated[Content, Status(200), Media("text/plain"), Header("Kept", "When.")]:
        return Note(None, {"odd": []}) if body.text else Content(b"", "text/plain")


DOCUMENT = document(RouteTable("/v1", [NotesResource()]), {}, HEADERS)
OPERATION = DOCUMENT["paths"]["/notes/{number}"]["post"]
SCHEMAS = DOCUMENT["components"]["schemas"]


def test_each_kind_of_reply_is_sent_with_the_status_that_is_described():
    replies, site = OPERATION["responses"], make_site(NotesResource())
    assert ask(site, "POST", "/v1/notes/1", b'{"text": "a"}').status == 201
    assert list(replies["201"]["content"]) == ["application/json"]
    assert ask(site, "POST", "/v1/notes/1", b'{"text": ""}').status == 200
    assert list(replies["200"]["content"]) == ["text/plain"]
    assert list(replies["200"]["headers"]) == [*HEADERS, "Kept"]


def test_a_request_is_closed_and_states_its_limits():
    copies = {"type": "integer", "minimum": 1, "default": 1}
    assert SCHEMAS["Draft"] == {
        "type": "object",
        "properties": {"text": {"type": "string"}, "copies": {"anyOf": [copies, {"type": "null"}]}},
        "required": ["text"],
        "additionalProperties": False,
    }
    places = [(each["in"], each["schema"]["type"]) for each in OPERATION["parameters"]]
    assert places == [("path", "integer"), ("query", "array")]


def test_a_reply_tells_a_null_field_from_an_absent_one():
    note = SCHEMAS["Note"]
    assert note["required"] == ["author", "stored"]
    assert {"type": "null"} in note["properties"]["author"]["anyOf"]
    assert note["properties"]["parent"] == {"$ref": "#/components/schemas/Note"}


def test_stored_json_is_described_by_its_shape_and_sent_as_it_is():
    name = SCHEMAS["Note"]["properties"]["stored"]["$ref"].rpartition("/")[2]
    assert SCHEMAS[name]["required"] == ["page"]
    reply = ask(make_site(NotesResource()), "POST", "/v1/notes/1", b'{"text": "a"}')
    assert reply.json["stored"] == {"odd": []}
