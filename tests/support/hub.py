"""A real hub in a scratch home, its peers, and a certificate for it."""

import http.client
import json
import os
import signal
import ssl
import subprocess
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from wsproto.events import TextMessage

from mjolnir.locations import Locations
from tests.support.daemon import SCRIPTS, wait_until
from tests.support.http_client import TIMEOUT, UnixConnection, exchange, tcp_connection
from tests.support.watching import STREAM
from tests.support.websocket import WebSocketClient


def self_signed(directory, address="127.0.0.1", also=()):
    """The paths of a certificate for that address and the names in `also`, and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={os.urandom(4).hex()}")
    names = x509.SubjectAlternativeName(
        [x509.IPAddress(ip_address(address)), *map(x509.DNSName, also)]
    )
    validity = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    directory.mkdir(parents=True, exist_ok=True)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (directory / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (directory / "key.pem").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    return directory / "cert.pem", directory / "key.pem"


class Hub:
    """As a context manager, it starts and then is killed. It keeps its port when it restarts."""

    def __init__(self, root, *options, tls=None, **environment):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {"PATH": f"{SCRIPTS}:/usr/bin:/bin", "HOME": str(root), "LANG": "C.UTF-8"}
        self.env |= environment
        self.locations = Locations.find(self.env)
        self._options = [*options, *(("--tls-cert", tls[0], "--tls-key", tls[1]) if tls else ())]
        self._trust = tls and ssl.create_default_context(cafile=tls[0])
        self.url = "http://127.0.0.1:0"

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop(signal.SIGKILL)

    def command(self, bind):
        return [SCRIPTS / "twistd", "-n", "--pidfile=", "mjolnir-hub", "-b", bind, *self._options]

    def start(self):
        def answers():
            assert self.process.poll() is None, self.log
            with suppress(OSError):
                return self.operate("GET", "/hub")

        with (self.root / "hub.out").open("ab") as output:
            self.process = subprocess.Popen(
                self.command(urlsplit(self.url).netloc),
                env=self.env,
                cwd=self.root,
                stdout=output,
                stderr=output,
            )
        self.url = wait_until(answers, "the hub to answer")["url"]
        return self

    def stop(self, signum=signal.SIGTERM):
        self.process.send_signal(signum)
        self.process.wait(TIMEOUT)

    @property
    def log(self):
        return (self.root / "hub.out").read_text()

    def operate(self, method, path, body=None):
        with closing(UnixConnection(self.locations.hub_socket)) as connection:
            response = exchange(connection, method, f"/api/v1{path}", body)
        assert response.status < 300, response.body
        return response.body and response.json

    def issue(self, workspace="default", rights=("read", "publish")):
        body = {"label": "test", "workspace": workspace, "rights": rights}
        return self.operate("POST", "/tokens", body)

    def request(self, method, path, token=None, body=None, headers=None):
        """A path that starts with `//` is taken from the root, and any other from the API's."""
        if self._trust:
            host = urlsplit(self.url).netloc
            connection = http.client.HTTPSConnection(host, timeout=TIMEOUT, context=self._trust)
        else:
            connection = tcp_connection(self.url)
        headers = {"Authorization": f"Bearer {token}"} if token else headers
        path = path[1:] if path.startswith("//") else f"/api/v1{path}"
        with closing(connection):
            return exchange(connection, method, path, body, headers)

    def sessions(self, token=None):
        groups = self.request("GET", "/sessions", token).json["groups"]
        return {agent["session_id"]: agent for group in groups for agent in group["agents"]}

    def mj(self, *arguments):
        command = [SCRIPTS / "mj", "hub", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=True)


class HubPeer(WebSocketClient):
    """A client or, with `daemon_id`, a daemon. `answer` is None if its hello was refused."""

    def __init__(self, hub, token=None, receive_buffer=None, **hello):
        super().__init__(hub.url + STREAM, receive_buffer=receive_buffer)
        role = "daemon" if "daemon_id" in hello else "client"
        self.say(**{"type": "hello", "protocol_version": 1, "role": role, "token": token, **hello})
        self.answer = next(self, None)

    def say(self, **frame):
        self.send(TextMessage(json.dumps(frame)))

    def show(self, session_id, state="working", **fields):
        session = {"session_id": session_id, "state": state, **fields}
        self.say(type="push", msg={"type": "session_updated", "session": session})

    def until_told(self, session_id, **fields):
        wanted = {"session_id": session_id, **fields}.items()
        return self.until(lambda frame: wanted <= frame.get("msg", {}).get("session", {}).items())

    def closed_with(self):
        list(self)
        return self.close_code
