"""A checkpoint's archive, damaged on the way or forged on the target."""

import io
import json
import zipfile
from contextlib import suppress

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.manifest import payloads
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.checkpoints.verify import verify
from tests.support.mutations import garbled, mutated, rounds
from tests.support.repositories import (
    CheckpointJobs,
    Machine,
    commit,
    git,
    make_repository,
    top,
    write,
)


@pytest.fixture(scope="module")
def keeper(archive, tmp_path_factory):
    root = tmp_path_factory.mktemp("archives")
    machine = Machine(archive, root / "machine")
    checkout = machine.prepare(make_repository(root / "project"))
    work = top(checkout)
    commit(work, {"committed": "1"})
    write(work, {"committed": "2"})
    git(work, "stash")
    write(work, {"staged": "3", "untracked": "4" * 500})
    git(work, "add", "staged")
    (work / "link").symlink_to("staged")
    keeper = CheckpointJobs(archive, root / "daemon", machine)
    keeper.checkpoint(checkout)
    return keeper


def contents(path):
    with open_archive(str(path), print) as archive:
        return archive.manifest, [b"".join(archive.read(p)) for p in payloads(archive.manifest)]


def repacked(path, change, compression=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(packed, "w", compression) as new:
        for name in old.namelist():
            data = old.read(name)
            is_manifest = name == "manifest.json"
            new.writestr(name, json.dumps(change(json.loads(data))) if is_manifest else data)
    return packed.getvalue()


def test_a_damaged_archive_is_refused_or_reads_as_it_did(keeper, tmp_path):
    path, whole = tmp_path / "damaged.zip", contents(keeper.saved)
    for random in rounds(500):
        path.write_bytes(garbled(random, keeper.saved.read_bytes()))
        with suppress(WireError):
            assert contents(path) == whole


def test_a_forged_manifest_is_verified_or_refused(keeper, tmp_path):
    path, refused = tmp_path / "forged.zip", []
    for random in rounds(150):

        def forge(manifest, random=random):
            if random.random() < 0.2:
                return mutated(random, manifest)
            while (forged := mutated(random, manifest["repositories"])) == manifest["repositories"]:
                pass
            return manifest | {"repositories": forged}

        path.write_bytes(repacked(keeper.saved, forge))
        try:
            with open_archive(str(path), print) as archive:
                verify(archive, ProjectStore(str(keeper.store)))
        except WireError as error:
            refused.append(str(error))
    assert any("damaged or unsafe" in each for each in refused)


@pytest.mark.parametrize("compression", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_compression_that_cannot_be_read_in_bounded_pieces_is_refused(
    keeper, tmp_path, compression
):
    (tmp_path / "forged.zip").write_bytes(repacked(keeper.saved, dict, compression))
    with pytest.raises(WireError, match="compressed in a way"):
        contents(tmp_path / "forged.zip")
