"""Stands in for a browser vendor's push service, and for any server that takes a webhook.

It decrypts as RFC 8291 says, without the library that the product encrypts with.
"""

import json
import os
import queue
import ssl
import threading
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.http_client import TIMEOUT


def point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


class PushService:
    """`statuses` maps a path to its answer, which is otherwise 201."""

    def __init__(self, tls=None):
        self.statuses, self.headers = {}, {}
        self._posts = defaultdict(queue.Queue)
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(service.statuses.get(self.path, 201))
                for name, value in {"Content-Length": "0", **service.headers}.items():
                    self.send_header(name, value)
                service._posts[self.path].put((self.headers, body))
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def next_post(self, path):
        """Its headers and its body."""
        return self._posts[path].get(timeout=TIMEOUT)

    def device(self):
        return Device(self)


class Device:
    """A subscriber. `subscription` is what its browser would hand a page."""

    def __init__(self, service):
        self._service = service
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self._point = self._key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        self.path = f"/push/{os.urandom(8).hex()}"
        keys = {"p256dh": self._point, "auth": self._auth}
        self.subscription = {
            "endpoint": service.url + self.path,
            "expirationTime": None,
            "keys": {
                name: urlsafe_b64encode(key).decode().strip("=") for name, key in keys.items()
            },
        }

    def next_notice(self, vapid_public_key):
        headers, body = self._service.next_post(self.path)
        signed, key = headers["Authorization"].removeprefix("vapid t=").split(", k=")
        assert key == vapid_public_key
        signer = point(urlsafe_b64decode(key + "=="))
        jwt.decode(
            signed, signer, ["ES256"], {"require": ["exp", "sub"]}, audience=self._service.url
        )
        assert (headers["Content-Encoding"], int(headers["TTL"]) > 0) == ("aes128gcm", True)
        assert len(body) <= 4096
        return json.loads(decrypt(body, self._key, self._auth))


def decrypt(body, private_key, auth):
    ours = private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    salt, theirs, sealed = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
    assert len(sealed) <= int.from_bytes(body[16:20]), "a push is a single record"
    shared = private_key.exchange(ec.ECDH(), point(theirs))
    info = b"WebPush: info\0" + ours + theirs
    material = HKDF(SHA256(), 32, auth, info).derive(shared)
    key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
    nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
    plain = AESGCM(key).decrypt(nonce, sealed, None).rstrip(b"\0")
    assert plain.endswith(b"\2")
    return plain[:-1]
