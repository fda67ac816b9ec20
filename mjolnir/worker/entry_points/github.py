"""Running Git's HTTPS helper or gh so that the daemon makes its requests to GitHub.

`$MJ_TOOL SERVER --git REPOSITORY_URL... -- REMOTE URL` stands in for `git-remote-https`, and
`$MJ_TOOL SERVER --gh PROGRAM ARGUMENT...` runs gh. Each serves HTTP only while its command runs.
"""

from __future__ import annotations

import base64
import hmac
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import BaseServer, ThreadingTCPServer, ThreadingUnixStreamServer
from typing import Any
from urllib.parse import urlsplit

from mjolnir.protocol import Json
from mjolnir.worker.entry_points.tool import ToolFailed

MAX_BODY_BYTES = 32 * 2**20
_SECRET_HEADER = "Mj-Secret"

Ask = Callable[[Json], str]


def git(ask: Ask, words: list[str]) -> int:
    own, (remote, url) = words[:-3], words[-2:]
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].removeprefix("www.")
    path = parts.path.rstrip("/").removesuffix(".git")
    if f"https://{host}{path}".lower() not in own:
        os.execvp("git", ["git", "remote-http", remote, url])
    # Other users can reach the port, so the secret is in no command line.
    secret = os.urandom(16).hex()
    with ThreadingTCPServer(("127.0.0.1", 0), partial(_Handler, ask, "git", secret)) as server:
        settings = f"'http.extraHeader={_SECRET_HEADER}: {secret}' 'http.proxy='"
        inherited = os.environ.get("GIT_CONFIG_PARAMETERS", "")
        local = f"http://127.0.0.1:{server.server_address[1]}{path}.git"
        variables = {"GIT_CONFIG_PARAMETERS": f"{inherited} {settings}".strip()}
        return _run(server, ["git", "remote-http", remote, local], variables)


def gh(ask: Ask, argv: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="mj-gh-") as directory:
        path = os.path.join(directory, "s")
        Path(directory, "config.yml").write_text(f"http_unix_socket: {json.dumps(path)}\n")
        variables = dict.fromkeys(["GH_TOKEN", "GH_ENTERPRISE_TOKEN"], "mjolnir-placeholder")
        variables |= {"GH_CONFIG_DIR": directory, "GH_NO_UPDATE_NOTIFIER": "1"}
        with ThreadingUnixStreamServer(path, partial(_Handler, ask, "api", "")) as server:
            return _run(server, argv, variables)


def _run(server: BaseServer, argv: list[str], variables: dict[str, str]) -> int:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = subprocess.Popen(argv, env={**os.environ, **variables})
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return command.wait()


class _Handler(BaseHTTPRequestHandler):
    timeout = 60

    def __init__(self, ask: Ask, service: str, secret: str, *arguments: Any) -> None:
        self._ask, self._service, self._secret = ask, service, secret
        super().__init__(*arguments)

    def do_GET(self) -> None:
        given = self.headers.get(_SECRET_HEADER, "")
        if not hmac.compare_digest(given.encode(), self._secret.encode()):
            self.send_error(403)
            return
        try:
            answer = json.loads(self._ask(self._request()))
            self._reply(answer["status"], answer["headers"], base64.b64decode(answer["body"]))
        except ToolFailed as failure:
            self._refuse(str(failure))

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def log_message(self, *arguments: Any) -> None:
        pass

    def _request(self) -> Json:
        return {
            "service": self._service,
            "method": self.command,
            "path": re.sub(r"^https?://[^/]+", "", self.path),
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": base64.b64encode(self._body()).decode(),
        }

    def _body(self) -> bytes:
        body = bytearray()

        def take(size: int) -> None:
            if len(body) + size > MAX_BODY_BYTES:
                limit = MAX_BODY_BYTES // 2**20
                raise ToolFailed(f"Mjolnir passes at most {limit} MiB to GitHub in one request")
            body.extend(self.rfile.read(size))

        if self.headers.get("Transfer-Encoding") != "chunked":
            take(int(self.headers.get("Content-Length", 0)))
            return bytes(body)
        while size := int(self.rfile.readline(), 16):
            take(size)
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def _refuse(self, reason: str) -> None:
        if self._service == "git":
            # Git does not show the body of a refused POST.
            os.write(2, f"{reason}\n".encode())
        body = json.dumps({"message": reason}).encode()
        self._reply(403, {"content-type": "application/json"}, body)

    def _reply(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.send_response(status)
        for name, value in {**headers, "content-length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
