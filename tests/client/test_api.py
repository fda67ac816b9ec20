from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjolnir.client.api import Client, route
from mjolnir.client.errors import Disconnected, Incompatible, NotRunning, Refused
from mjolnir.client.http import ServerEvent, frames
from tests.support.canned_server import answer, canned_server, chunked


@pytest.fixture
def path(tmp_path):
    """Longer than a socket address can hold."""
    directory = tmp_path / ("d" * 120)
    directory.mkdir()
    return str(directory / "daemon.sock")


@pytest.mark.parametrize("reply", [answer(b"a\r\n\xff"), chunked(b"a\r", b"\n\xff")])
def test_a_body_arrives_unchanged(path, reply):
    with canned_server(path, reply) as requests:
        assert Client(path).request("POST", "/x", {"text": "한🙂"}) == b"a\r\n\xff"
    assert requests == [("POST /api/v1/x", {"text": "한🙂"})]


@pytest.mark.parametrize("whole", [answer(b"12345"), chunked(b"12", b"345")])
def test_an_answer_cut_anywhere_is_never_taken_for_a_whole_one(path, whole):
    # The last chunk's size line already says that the body is complete.
    cuts = [whole[:length] for length in range(len(whole.removesuffix(b"\r\n")))]
    with canned_server(path, *cuts):
        for _ in cuts:
            with pytest.raises(Disconnected):
                Client(path).request("GET", "/x")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (answer(version=None), "no Mj-Api-Version"),
        (answer(b"<html>", 404, version=None), "mj daemon restart"),
        (answer(version="2"), "version 2"),
        (b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
    ],
)
def test_the_version_is_checked_before_the_body_is_read(path, reply, words):
    with canned_server(path, reply), pytest.raises(Incompatible, match=words):
        Client(path).request("GET", "/x")


def test_a_refusal_keeps_its_status_sentence_and_code(path):
    reply = answer({"error": "no", "code": "why"}, 422)
    with canned_server(path, reply), pytest.raises(Refused, match=r"^no$") as caught:
        Client(path).request("GET", "/x")
    assert (caught.value.status, caught.value.code) == (422, "why")


def test_the_daemon_is_started_only_by_the_first_call(path):
    starts = []
    client = Client(path, lambda: starts.append(1))
    for _ in range(2):
        with pytest.raises(NotRunning):
            client.request("GET", "/x")
    assert starts == [1]


def test_what_a_user_types_cannot_leave_its_place_in_a_route():
    path = route("sessions", "a/b?c\r\n", role=("x", "y"), all=False, base="a&b", limit=None)
    assert path == "/sessions/a%2Fb%3Fc%0D%0A?role=x&role=y&all=false&base=a%26b"


@given(st.lists(st.integers(0, 90)))
def test_frames_do_not_depend_on_how_the_bytes_are_split(cuts):
    stream = ": hi\n\nid: 4\nevent: item\ndata: 한\n\ndata:a\r\ndata: b\r\n\r\ndata: cut\n".encode()
    edges = [0, *sorted(cuts), None]
    chunks = [stream[start:end] for start, end in pairwise(edges)]
    assert list(frames(chunks)) == [
        ServerEvent("item", "한".encode(), "4"),
        ServerEvent("message", b"a\nb", None),
    ]
