"""`/debug/`, on a real daemon."""

import gzip
import io
import shutil
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from mjolnir import __version__
from tests.support.daemon import Daemon


def members(packed):
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive}


def recorded(daemon, name):
    """A profile of one second in which the daemon answers requests."""
    with ThreadPoolExecutor(1) as pool:
        profile = pool.submit(daemon.monitor, "GET", f"/debug/pprof/{name}?seconds=1")
        while not profile.done():
            daemon.monitor("GET", "/api/v1/version")
    return profile.result()


def test_the_bundle_is_the_same_from_the_daemon_and_from_mj_alone(shared, tmp_path):
    response = shared.monitor("GET", "/debug/bundle")
    name = f"irrlicht-diag-{__version__}.tar.gz"
    assert response.headers["Content-Disposition"] == f'attachment; filename="{name}"'
    served = members(response.body)
    assert shared.token not in str(served)

    stopped = Daemon(tmp_path)
    assert stopped.mj("diagnose").stdout == "irrlicht-diag.tar.gz\n"
    assert members((stopped.home / "irrlicht-diag.tar.gz").read_bytes()).keys() == served.keys()
    assert not stopped.data_dir.exists()


def test_profiles_show_what_the_daemon_does(shared):
    assert b"twisted.internet" in gzip.decompress(recorded(shared, "profile").body)
    assert b"builtins.dict" in gzip.decompress(shared.monitor("GET", "/debug/pprof/heap").body)
    assert b"mainLoop" in shared.monitor("GET", "/debug/pprof/goroutine?debug=1").body
    assert b"\0mjolnir" in shared.monitor("GET", "/debug/pprof/cmdline").body
    assert b"heap" in shared.monitor("GET", "/debug/pprof/").body
    assert shared.monitor("GET", "/debug/pprof/profile?seconds=301").status == 400


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
@pytest.mark.parametrize("name", ["profile", "allocs"])
def test_go_opens_a_profile(shared, tmp_path, name):
    (tmp_path / "profile").write_bytes(recorded(shared, name).body)
    command = ["go", "tool", "pprof", "-top", "-files", tmp_path / "profile"]
    assert "twisted/" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
