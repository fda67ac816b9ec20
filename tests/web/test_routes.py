import io

import pytest
from attrs import frozen
from klein import Klein
from twisted.internet.defer import Deferred
from twisted.web.iweb import IRequest

from mjolnir.model.errors import Conflict, Failed, Invalid, NotFound, Unavailable
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Content, Download
from mjolnir.web.routes import RouteTable
from tests.web.wire import Client, ask, error_of, make_site

MEGABYTE = b"0123456789abcdef" * 2**16


@frozen
class Note:
    text: str
    number: int | None = None


@frozen
class Style:
    loud: bool = False


class Notes:
    app = Klein()

    def __init__(self, reply=None):
        self.reply = reply

    @app.route("/notes/<number>", methods=["POST"])
    @typed(status=201)
    async def create(self, number: int, body: Note, query: Style) -> Note:
        """Keep a note."""
        return Note(body.text.upper() if query.loud else body.text, number)

    @app.route("/files/<path:name>", methods=["PUT"])
    @typed()
    def upload(self, name: str, body: bytes, request: IRequest) -> Content:
        return Content(body, request.getHeader("Content-Type"), {"Name": name})

    @app.route("/reply", methods=["GET"])
    @typed()
    def answer(self):
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply


def test_the_signature_says_what_a_handler_is_given():
    form = "Content-Type: application/x-www-form-urlencoded"
    response = ask(make_site(Notes()), "POST", "/v1/notes/7?loud=true", b'{"text":"a=b"}', form)
    assert (response.status, response.json) == (201, {"text": "A=B", "number": 7})
    assert response.headers["Content-Length"] == str(len(response.body))
    assert response.headers["Mj-Api-Version"] == "1"


def test_bytes_pass_through_untouched():
    response = ask(make_site(Notes()), "PUT", "/v1/files/a/b%20c", b"\xff", "Content-Type: x/y")
    assert response.body == b"\xff"
    assert (response.headers["Content-Type"], response.headers["Name"]) == ("x/y", "a/b c")


def test_none_is_an_empty_body():
    response = ask(make_site(Notes()), "GET", "/v1/reply")
    assert (response.status, response.body, response.headers["Content-Type"]) == (200, b"", None)


def test_routes_describe_themselves():
    (create,) = (each for each in RouteTable("/v1", [Notes()]).routes if each.method == "POST")
    assert (create.path, create.signature.status) == ("/notes/<number>", 201)
    assert create.signature.types == {"number": int, "body": Note, "query": Style, "return": Note}


def test_a_route_has_one_handler():
    with pytest.raises(ValueError, match="two handlers"):
        RouteTable("", [Notes(), Notes()])


@pytest.mark.parametrize(
    ("kind", "status"),
    [(Invalid, 400), (NotFound, 404), (Conflict, 409), (Failed, 500), (Unavailable, 503)],
)
def test_each_refusal_has_its_status(kind, status):
    response = ask(make_site(Notes(kind("no", code="why"))), "GET", "/v1/reply")
    assert error_of(response, status) == "no"
    assert response.json["code"] == "why"


def test_a_bug_is_logged_and_not_shown(logged):
    response = ask(make_site(Notes(KeyError("secret"))), "GET", "/v1/reply")
    assert "secret" not in error_of(response, 500)
    assert logged.pop()["log_failure"].type is KeyError


@pytest.mark.parametrize("path", ["/", "*", "/v1/nothing", "/v1//reply", "/v1/reply/"])
def test_an_unknown_path_is_not_found(path):
    assert ask(make_site(Notes()), "GET", path).json == {"error": f"there is no route {path}"}


def test_a_wrong_method_is_told_the_right_ones():
    response = ask(make_site(Notes()), "DELETE", "/v1/reply")
    assert "not DELETE" in error_of(response, 405)
    assert response.headers["Allow"] == "GET, HEAD"


def test_a_path_parameter_is_checked():
    response = ask(make_site(Notes()), "POST", "/v1/notes/x", b'{"text":"a"}')
    assert error_of(response, 400) == "'number' must be an integer"


def test_a_client_that_drops_cancels_its_handler_quietly():
    cancelled = []
    client = Client(make_site(Notes(Deferred(cancelled.append)))).send("GET", "/v1/reply")
    client.drop()
    assert len(cancelled) == 1
    assert client.value() == b""


def test_a_download_goes_at_the_pace_of_its_client():
    file = io.BytesIO(MEGABYTE)
    client = Client(make_site(Notes(Download(file, "x/y"))), reading=False)
    client.send("GET", "/v1/reply")
    assert 0 < len(client.value()) < len(MEGABYTE) / 4
    client.reading = True
    client.catch_up()
    assert client.response().body == MEGABYTE
    assert file.closed


def test_an_abandoned_download_closes_its_file():
    file = io.BytesIO(MEGABYTE)
    site = make_site(Notes(Download(file, "x/y")))
    Client(site, reading=False).send("GET", "/v1/reply").drop()
    assert file.closed
    assert site.reactor.getDelayedCalls() == []


def test_a_download_that_fails_midway_cuts_the_connection(logged):
    file = io.BytesIO(MEGABYTE)
    client = Client(make_site(Notes(Download(file, "x/y"))), reading=False)
    client.send("GET", "/v1/reply")
    file.truncate(0)
    client.catch_up()
    assert client.disconnected
    assert logged.pop()["log_failure"].type is EOFError
