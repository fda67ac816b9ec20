"""Limits that other tests do not try from both sides."""

import io
import json
import os
import zipfile
from datetime import UTC
from functools import partial, reduce
from types import SimpleNamespace

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.testing import StringTransport

from mjolnir.api.control.work import _as_text
from mjolnir.cli.display.output import Failure
from mjolnir.cli.options.shared import _decode
from mjolnir.config.editing import ConfigEdit
from mjolnir.delegation.memory.documents import Documents
from mjolnir.delegation.tools import Handback, OracleQuestion
from mjolnir.hub import frames
from mjolnir.ledger.history.timelines import between
from mjolnir.model.errors import Refusal
from mjolnir.model.wiki import Query
from mjolnir.protocol.frames import WireError
from mjolnir.relay.stream_reader import StreamEnded, StreamReader
from mjolnir.sessions.lifecycle.move import Move
from mjolnir.shapes import validators
from mjolnir.shapes.daemon import TokenQuery
from mjolnir.shapes.ui import UiAction
from mjolnir.shapes.work import CheckRequest
from mjolnir.system.small_files import read_files
from mjolnir.web.parsing import parse_body
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.questions.forms import form_request
from tests.support.crashing_daemon import THOROUGH
from tests.support.memory import result_of

KIB, MIB = 2**10, 2**20
FIELD = SimpleNamespace(name="field")
REFUSALS = (Refusal, WireError, Failure, ValueError)


def nested(depth):
    return reduce(lambda inner, _: [inner], range(depth), 0)


def form(**properties):
    return form_request("id", {"requestedSchema": {"properties": properties}})


def hub_frame(kind, **fields):
    return frames.parse(json.dumps({"type": kind, "protocol_version": 1, **fields}))


def path_of(size):
    return ("a/" * size)[: size - 1] + "a"


BOUNDARIES = {
    "prompt": (MIB, lambda n: validators.prompt_text(None, FIELD, "é" + "x" * (n - 2))),
    "command id": (128, lambda n: validators.command_id(None, FIELD, "x" * n)),
    "title": (120, lambda n: validators.title(None, FIELD, "é" * n)),
    "wait": (3600, partial(validators.wait_seconds, None, FIELD)),
    "path": (3072, lambda n: validators.path(None, FIELD, path_of(n))),
    "file name": (255, lambda n: validators.path(None, FIELD, "x" * n)),
    "body nesting": (64, lambda n: parse_body(b'{"a":%a}' % nested(n), dict[str, object])),
    "check": (64 * KIB, lambda n: CheckRequest("x" * n)),
    "diff as JSON": (32 * MIB, lambda n: _as_text(io.BytesIO(bytes(n)))),
    "search words": (32, lambda n: Query.of("a " * n)),
    "search length": (1000, lambda n: Query.of("a" * n)),
    "chart": (3660, lambda n: between(0, n * 86400, UTC)),
    "repositories": (500, lambda n: TokenQuery(repo=("a/b",) * n)),
    "settings": (100, lambda n: UiAction("stage_settings", edits=(ConfigEdit(("a",), 1),) * n)),
    "setting's path": (8, lambda n: ConfigEdit(("a",) * n, 1)),
    "mj's input": (16 * MIB, lambda n: _decode(io.BytesIO(b"x" * n), "input")),
    "form fields": (32, lambda n: form(**{f"f{each}": {} for each in range(n)})),
    "form options": (100, lambda n: form(f={"enum": list(map(str, range(n)))})),
    "text for a sub-agent": (256 * KIB, lambda n: OracleQuestion("x" * n)),
    "report": (4000, lambda n: Handback("x" * n)),
    "hub nesting": (32, lambda n: hub_frame("push", msg={"type": "x", "a": nested(n - 2)})),
    "hub id": (256, lambda n: hub_frame("hello", role="daemon", daemon_id="x" * n)),
    "hub agents": (256, lambda n: hub_frame("daemon_snapshot", agents=[{"name": "a"}] * n)),
}


def memory_of(directory, sizes):
    """All but the last document are there already."""
    for number, size in enumerate(sizes[:-1]):
        (directory / f"{number}.md").write_text("x" * size)
    Documents(directory).write({"last.md": "x" * sizes[-1]})


def home_of(directory, size):
    (directory / "file").touch()
    os.truncate(directory / "file", size)
    read_files({"file": str(directory / "file")})


ON_DISK = {
    "document": (100 * KIB, lambda at, n: memory_of(at, [n])),
    "documents": (500, lambda at, n: memory_of(at, [1] * n)),
    "memory": (MIB, lambda at, n: memory_of(at, [100_000] * 10 + [n - 10**6])),
    "staged home": (16 * MIB, home_of),
}


@pytest.mark.parametrize("name", BOUNDARIES)
def test_the_limit_is_taken_and_one_more_is_refused_by_its_number(name):
    limit, attempt = BOUNDARIES[name]
    attempt(limit)
    with pytest.raises(REFUSALS, match=f"{limit}|{limit:,}"):
        attempt(limit + 1)


@pytest.mark.parametrize("name", ON_DISK)
def test_files_at_the_limit_are_taken_and_more_are_refused(name, tmp_path_factory):
    limit, attempt = ON_DISK[name]
    attempt(tmp_path_factory.mktemp("at"), limit)
    with pytest.raises(REFUSALS, match=str(limit)):
        attempt(tmp_path_factory.mktemp("past"), limit + 1)


def test_a_frame_that_never_ends_is_given_up():
    inbox = StreamReader(StringTransport())
    line = Deferred.fromCoroutine(inbox.line())
    for _ in range(193):
        inbox.feed(bytes(MIB))
    assert not line.called
    inbox.feed(b"x")
    with pytest.raises(StreamEnded, match="longer than"):
        result_of(line)


def test_a_move_of_a_gigabyte_needs_leave():
    def move(size, is_allowed=False):
        session = SimpleNamespace(record=SimpleNamespace(checkpoint=SimpleNamespace(size=size)))
        parameters = {"keep_checkout": False, "allow_large_transfer": is_allowed}
        result_of(Move._check_size(None, session, SimpleNamespace(parameters=parameters)))

    move(10**9 - 1)
    move(10**9, is_allowed=True)
    with pytest.raises(Refusal, match="allow_large_transfer"):
        move(10**9)


@pytest.mark.skipif(not THOROUGH, reason="it takes several seconds")
def test_a_manifest_is_read_no_further_than_its_limit(tmp_path):
    def read(size):
        manifest = b'{"format": "mjolnir-checkpoint", "version": 0}'.rjust(size)
        with zipfile.ZipFile(
            tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as file:
            file.writestr("manifest.json", manifest)
        del manifest
        with open_archive(str(tmp_path / "a.zip"), print):
            pass

    with pytest.raises(WireError, match="in format 0"):
        read(256 * MIB)
    with pytest.raises(WireError, match="damaged"):
        read(256 * MIB + 1)
