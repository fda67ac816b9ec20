"""A Podman with its own storage and no network, which has the test image."""

import os
import resource
import shlex
import shutil
import tempfile
from contextlib import contextmanager

import pytest

from tests.support.engines import PrivateEngine
from tests.support.images import IMAGE, add_images, cached, why_no_image


@contextmanager
def private_podman():
    """It skips the test where Podman cannot run, and leaves nothing behind."""
    if reason := why_no_image() or (not shutil.which("podman") and "podman is not installed"):
        pytest.skip(reason)
    # Importing takes seconds, so it is done once, into a store that the others only read.
    with cached("podman") as store:
        if not (store / "checked").exists():
            with _podman(store=store) as importer:
                _skip_unless(importer.attempt("info"))
                add_images(importer)
                _skip_unless(importer.attempt("run", "--detach", "--init", IMAGE, "true"))
            (store / "checked").touch()
    with _podman(images=store) as podman:
        yield podman


def _skip_unless(attempt):
    if attempt.returncode != 0:
        pytest.skip(f"Podman cannot run here: {attempt.stderr.strip()}")


@contextmanager
def _podman(**stores):
    # Podman refuses a run directory with a long path, as pytest's have.
    podman = Podman(tempfile.mkdtemp(prefix="mj-podman-"), **stores)
    try:
        yield podman
    finally:
        podman.close()


class Podman(PrivateEngine):
    kind = program = "podman"

    def __init__(self, root, store=None, images=None):
        super().__init__(root)
        self._store = store or self.root / "store"
        (self.root / "storage.conf").write_text(f"""
            [storage]
            driver = "overlay"
            graphroot = "{self._store}"
            rootless_storage_path = "{self._store}"
            runroot = "{self.root}/run"
            [storage.options]
            additionalimagestores = {[str(images)] if images else []}
            [storage.options.overlay]
            skip_mount_home = "true"
        """)
        (self.root / "containers.conf").write_text(f"""
            [containers]
            netns = "none"
            http_proxy = false
            log_driver = "k8s-file"
            default_ulimits = {[_ulimit("nofile"), _ulimit("nproc")]}
            [network]
            network_config_dir = "{self.root}/networks"
            [engine]
            cgroup_manager = "cgroupfs"
            events_logger = "none"
            lock_type = "file"
            tmp_dir = "{self.root}/tmp"
            static_dir = "{self.root}/state"
            volume_path = "{self.root}/volumes"
            runtime = "{"runc" if shutil.which("runc") else "crun"}"
        """)
        # No name leads to a registry, except for those that a test runs on a loopback port.
        (self.root / "registries.conf").write_text("""
            unqualified-search-registries = []
            [[registry]]
            location = "127.0.0.1"
            insecure = true
        """)
        settings = {
            "CONTAINERS_CONF": self.root / "containers.conf",
            "CONTAINERS_STORAGE_CONF": self.root / "storage.conf",
            "CONTAINERS_REGISTRIES_CONF": self.root / "registries.conf",
            "HOME": self.root,
            "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        }
        variables = [f"{name}={value}" for name, value in settings.items()]
        podman = shlex.join(["env", *variables, shutil.which("podman")])
        nowhere = f"--remote --url unix://{self.root}/no.sock"
        self._wrap(f'exec {podman} "$@"', in_outage=f'exec {podman} {nowhere} "$@"')

    def close(self):
        self.set_answering(True)
        self.attempt("rm", "--all", "--force", "--time=0")
        if os.getuid() != 0:
            self.attempt("unshare", "rm", "-rf", self.root / "store", self.root / "volumes")
        shutil.rmtree(self.root, ignore_errors=True)


def _ulimit(name):
    """Podman's own defaults may be above what this process is allowed."""
    hard = resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}"))[1]
    limit = 4096 if hard == resource.RLIM_INFINITY else min(hard, 4096)
    return f"{name}={limit}:{limit}"
