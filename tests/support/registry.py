"""An image registry on a loopback port, whose one image holds a single file."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
_CONFIG = "application/vnd.docker.container.image.v1+json"
_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip"


@contextmanager
def registry():
    with _Registry(("127.0.0.1", 0), _Handler) as server:
        server.withdraw()
        thread = threading.Thread(target=server.serve_forever, args=(0.05,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


class _Registry(ThreadingHTTPServer):
    @property
    def repository(self):
        return f"127.0.0.1:{self.server_port}/tiny"

    def withdraw(self):
        self.manifest, self.blobs = None, {}

    def publish(self, file_name):
        """Under every tag. The result is the image's id, without its prefix."""
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            archive.addfile(tarfile.TarInfo(file_name))
        config = {
            "os": "linux",
            "architecture": "arm64" if platform.machine() == "aarch64" else "amd64",
            "rootfs": {"type": "layers", "diff_ids": [_digest(layer.getvalue())]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": _MANIFEST,
            "config": self._blob(_CONFIG, json.dumps(config).encode()),
            "layers": [self._blob(_LAYER, gzip.compress(layer.getvalue()))],
        }
        self.manifest = json.dumps(manifest).encode()
        return manifest["config"]["digest"].removeprefix("sha256:")

    def _blob(self, media_type, data):
        self.blobs[_digest(data)] = data
        return {"mediaType": media_type, "size": len(data), "digest": _digest(data)}


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        # An engine tries TLS first.
        if self.rfile.peek(1)[:1] != b"\x16":
            super().handle()
        else:
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        known = {"": b"{}", **self.server.blobs}
        is_manifest = "/manifests/" in self.path
        body = self.server.manifest if is_manifest else known.get(self.path.rpartition("/")[2])
        self.send_response(200 if body else 404)
        body = body or b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
        self.send_header("Content-Type", _MANIFEST if is_manifest else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", _digest(body))
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass


def _digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
