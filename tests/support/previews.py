"""Starting a server in a session, and visiting its preview."""

import http.client
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.daemon import wait_until
from tests.support.http_client import TIMEOUT

SERVER = Path(__file__).with_name("preview_server.py")


def serve(session, host="127.0.0.1"):
    """The one port that is then listed."""
    path = "/files?path=server.py&overwrite=true"
    assert session.request("PUT", path, SERVER.read_bytes()).status == 200
    session.answer(f"run: python3 server.py {host} >/dev/null 2>&1 & echo $! >server.pid")
    (port,) = wait_until(lambda: session.get("/ports")["ports"], "the server to listen")
    return port


def begin(url, path="", body=None, headers=None):
    """A connection, and its unread response. A path that starts with / leaves the token out."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=TIMEOUT)
    target = path if path.startswith("/") else parts.path + path
    connection.request("POST" if body else "GET", target, body, headers or {})
    return connection, connection.getresponse()


def visit(url, path="", body=None, headers=None):
    connection, response = begin(url, path, body, headers)
    with closing(connection):
        response.body = response.read()
    return response
