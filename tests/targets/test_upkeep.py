"""What Mjolnir puts on a host for itself, and takes away again."""

import fcntl
import hashlib
import io
import os
import shutil
import tarfile

import pytest

from mjolnir.harnesses import node_runtime
from mjolnir.protocol.frames import WireError
from mjolnir.worker.system import old_archives
from tests.support.jobs import run_job

FAKE_NODE = b"#!/bin/sh\necho v22.20.0\n"
FAKE_NPM = """#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
/bin/mkdir -p "$2/node_modules/.bin"
echo '#!/usr/bin/env node' >"$2/node_modules/.bin/codex-acp"
/bin/chmod +x "$2/node_modules/.bin/codex-acp"
"""


def mirror_of(directory, platform):
    """Laid out as nodejs.org is. The result is a release that trusts it."""
    name, version = f"node-{node_runtime.PINNED.version}-{platform}", node_runtime.PINNED.version
    path = directory / version / f"{name}.tar.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for file, content in [("bin/node", FAKE_NODE), ("lib/npm-cli", FAKE_NPM.encode())]:
            member = tarfile.TarInfo(f"{name}/{file}")
            member.size, member.mode, member.uid = len(content), 0o755, 4321
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo(f"{name}/bin/npm")
        link.type, link.linkname = tarfile.SYMTYPE, "../lib/npm-cli"
        archive.addfile(link)
    return node_runtime.NodeRelease(
        version, {platform: hashlib.sha256(path.read_bytes()).hexdigest()}
    )


def test_node_is_installed_only_from_a_download_with_the_pinned_checksum(archive, tmp_path):
    mirror, cache = tmp_path / "mirror", tmp_path / "cache"
    environ = {"PATH": str(tmp_path), "NODEJS_ORG_MIRROR": mirror.as_uri()}
    request = {"harness": "codex", "cache": str(cache), "environment": environ, "with_node": True}
    with pytest.raises(WireError, match=r"`node` is not on PATH.*could not be downloaded"):
        run_job(archive, "install", request)
    releases = {platform: mirror_of(mirror, platform) for platform in node_runtime.PINNED.digests}
    with pytest.raises(WireError, match="wrong checksum"):
        run_job(archive, "install", request)
    assert list((cache / "node").iterdir()) == []

    for platform, release in releases.items():
        directory = node_runtime.ensure(release, platform, str(cache), environ, print)
        assert os.stat(f"{directory}/node").st_uid == os.getuid()
    shutil.rmtree(mirror)
    found = run_job(archive, "install", request).result
    assert shutil.which("node", path=found["environment"]["PATH"]).startswith(str(cache))
    assert os.access(found["executable"], os.X_OK)
    assert run_job(archive, "install", {**request, "environment": environ}).result == found


def test_a_platform_without_a_build_of_node_is_named(tmp_path):
    environ = {"NODEJS_ORG_MIRROR": tmp_path.as_uri()}
    with pytest.raises(WireError, match="no build for linux-x64-musl"):
        node_runtime.ensure(node_runtime.PINNED, "linux-x64-musl", str(tmp_path), environ, print)


def test_only_archives_that_are_old_and_not_running_are_pruned(tmp_path):
    kept = ["notes", "worker-recent.pyz", "worker-running.pyz"]
    for name in [*kept, "worker-old.pyz", "worker-broken.pyz.123"]:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, None if "recent" in name else (0, 0))
    with open(tmp_path / "worker-running.pyz") as running:
        fcntl.flock(running, fcntl.LOCK_SH)
        old_archives.prune(str(tmp_path))
    assert sorted(os.listdir(tmp_path)) == kept


def test_a_job_marks_its_archive_as_used(archive, tmp_path):
    copy = shutil.copy(archive, tmp_path)
    os.utime(copy, (0, 0))
    run_job(copy, "remove", {"directory": str(tmp_path / "nothing")})
    old_archives.prune(str(tmp_path))
    assert os.path.exists(copy)


def test_a_logout_takes_back_a_staged_login_but_not_one_that_the_agent_wrote(archive, tmp_path):
    login, staged = tmp_path / "auth.json", tmp_path / "staged" / "auth.json"

    def sync():
        request = {"harness": "codex", "home": str(tmp_path), "login_only": True}
        found = run_job(archive, "read_home", request).result
        run_job(archive, "stage_home", {"root": str(staged.parent), **found})

    login.write_text("{}")
    sync()
    assert staged.exists()
    login.unlink()
    sync()
    assert not staged.exists()
    staged.write_text("its own")
    sync()
    assert staged.read_text() == "its own"
