"""The Docker that scripts/with-docker starts, with the test image. No other is ever used."""

import os
import shlex
import shutil
import tempfile
from contextlib import contextmanager

import pytest

from tests.support.engines import PrivateEngine
from tests.support.images import NEWER_IMAGE, add_images, cached


@contextmanager
def private_docker():
    if "MJ_TEST_DOCKER_HOST" not in os.environ:
        pytest.skip("Docker's tests run under scripts/with-docker")
    with tempfile.TemporaryDirectory(prefix="mj-docker-") as root:
        docker = Docker(root)
        with cached("docker"):
            if docker.attempt("image", "inspect", NEWER_IMAGE).returncode != 0:
                add_images(docker)
        yield docker


class Docker(PrivateEngine):
    """All the processes of one run share its containers and volumes."""

    kind = program = "docker"

    def __init__(self, root):
        super().__init__(root)
        docker = shlex.join([shutil.which("docker"), f"--config={self.root}"])
        self._wrap(
            f'exec {docker} --host={shlex.quote(os.environ["MJ_TEST_DOCKER_HOST"])} "$@"',
            in_outage=f'exec {docker} --host=unix://{self.root}/no.sock "$@"',
        )
