import json
import tracemalloc
import zipfile

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.checkpoints import archive as archives
from mjolnir.worker.checkout.checkpoints.archive import open_archive

PAYLOAD = {"name": "payloads/0", "size": 0, "sha256": ""}
FIRST = {"format": "mjolnir-checkpoint", "version": 1, "repositories": [], "native": []}
FIRST |= {"session": PAYLOAD, "transcript": PAYLOAD, "omitted": [], "files": []}


def read(tmp_path, *pieces):
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        file.open("manifest.json", "w") as member,
    ):
        for piece in pieces:
            member.write(piece.encode())
    with open_archive(str(tmp_path / "a.zip"), print) as archive:
        return archive.manifest


@pytest.mark.parametrize("indent", [None, 1])
def test_a_long_manifest_of_the_first_format_is_read_whole(tmp_path, indent):
    file = {"mode": 0o644, "modified_ns": 2**60, "content": PAYLOAD}
    manifest = FIRST | {"files": [file | {"path": f'é "{n}],'} for n in range(12_000)]}
    text = json.dumps(manifest, indent=indent)
    assert read(tmp_path, text) == manifest | {"ignored": [], "directories": {}, "history": None}
    for damaged in (text[:-1], text + "}"):
        with pytest.raises(WireError, match="damaged"):
            read(tmp_path, damaged)


def test_junk_is_refused_at_its_start_and_is_never_held_in_memory(tmp_path):
    tracemalloc.start()
    try:
        with pytest.raises(WireError, match="it lacks"):
            read(tmp_path, '{"files": [', *["{}," * 2**18] * 40, "{}]}")
        assert tracemalloc.get_traced_memory()[1] < 64 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", ["_MAX_MANIFEST_BYTES", "_MAX_MANIFEST_VALUES"])
def test_a_manifest_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 5)
    with pytest.raises(WireError, match="cannot carry this many files"):
        read(tmp_path, json.dumps(FIRST))
