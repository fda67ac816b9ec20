"""The cluster that `scripts/with-kubernetes` runs. As a program, this writes its images."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import uuid
from pathlib import Path

import pytest
import tomlkit

from tests.support.images import IMAGE, root_archive

UNPRIVILEGED_IMAGE = "localhost/mjolnir-test:unprivileged"
IMAGE_WITHOUT_PYTHON = "localhost/pause:test"
NODE = "node1"


def why_no_cluster():
    return None if "MJ_TEST_KUBERNETES" in os.environ else "needs scripts/with-kubernetes"


class Cluster:
    """A namespace of its own there. Outside the script, making one skips the test."""

    def __init__(self):
        if reason := why_no_cluster():
            pytest.skip(reason)
        self.state = Path(os.environ["MJ_TEST_KUBERNETES"])
        self.namespace = f"test-{uuid.uuid4().hex[:8]}"
        # What a daemon needs in its environment.
        self.environ = {
            "PATH": f"{os.path.dirname(shutil.which('kubectl'))}:{os.defpath}",
            "KUBECONFIG": str(self.state / "kubeconfig"),
            "KUBECACHEDIR": str(self.state / "cache"),
        }
        self.kubectl("create", "namespace", self.namespace)
        self.kubectl("wait", "--for=create", "serviceaccount/default", "--timeout=90s")

    def toml(self, target_id="kubernetes", **keys):
        where = {"context": "test", "namespace": self.namespace}
        target = {"kind": "kubernetes", **where, "image": IMAGE, "pull_policy": "never", **keys}
        return tomlkit.dumps({"targets": {target_id: target}})

    def kubectl(self, *arguments, stdin=""):
        argv = ["kubectl", f"--namespace={self.namespace}", *arguments]
        done = subprocess.run(argv, input=stdin, env=self.environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, kind, name, **fields):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}
        self.kubectl("create", "--filename=-", stdin=json.dumps(manifest))

    def pods(self):
        return self.kubectl("get", "pods", "--output=jsonpath={.items[*].metadata.name}").split()

    def claim(self, name, **host_path):
        """Make a volume claim, and return the directory that holds its files."""
        volume = f"{self.namespace}-{name}"
        directory = self.state / volume
        directory.mkdir()
        directory.chmod(0o777)
        size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteMany"]}
        held = {"capacity": size, "hostPath": {"path": str(directory), **host_path}}
        self.create("PersistentVolume", volume, spec={**modes, **held})
        wanted = {"resources": {"requests": size}, "volumeName": volume}
        self.create("PersistentVolumeClaim", name, spec={**modes, **wanted})
        self.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", f"pvc/{name}", "--timeout=90s")
        return directory

    def evict(self, pod):
        """As draining its node would."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        path = f"/api/v1/namespaces/{self.namespace}/pods/{pod}/eviction"
        self.kubectl("create", "--raw", path, "--filename=-", stdin=json.dumps(eviction))

    def close(self):
        self.kubectl("delete", "namespace", self.namespace, "--wait=false")


def write_images(path):
    """In the format of `docker save`."""
    pause = io.BytesIO()
    with tarfile.open(fileobj=pause, mode="w", dereference=True) as layer:
        layer.add(shutil.which("catatonit"), "pause")
    root, usual = root_archive().read_bytes(), {"Env": ["PATH=/usr/bin:/bin"]}
    images = {
        IMAGE: (root, usual),
        UNPRIVILEGED_IMAGE: (root, {**usual, "User": "1000:1000"}),
        IMAGE_WITHOUT_PYTHON: (pause.getvalue(), {"Entrypoint": ["/pause", "-P"]}),
    }
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    files, index = {}, []
    for name, (layer, config) in images.items():
        digest = hashlib.sha256(layer).hexdigest()
        rootfs = {"type": "layers", "diff_ids": [f"sha256:{digest}"]}
        image = {"os": "linux", "architecture": architecture, "config": config, "rootfs": rootfs}
        entry = {"Config": f"{len(index)}.json", "RepoTags": [name], "Layers": [f"{digest}.tar"]}
        files |= {entry["Config"]: json.dumps(image).encode(), f"{digest}.tar": layer}
        index.append(entry)
    with tarfile.open(path, "w") as archive:
        for name, content in {**files, "manifest.json": json.dumps(index).encode()}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    write_images(sys.argv[1])
