"""A sandbox's only way out: an HTTP proxy that knows a list of hosts, and adds credentials.

A request for the proxy's own address is for a model provider. It holds placeholders, which are
replaced here, and goes on over TLS. Nothing else is decrypted or changed.
"""

from __future__ import annotations

import base64
import hmac
import os
import re
import select
import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from mjolnir.harnesses.loose_json import text_at
from mjolnir.harnesses.stored_login import read_login
from mjolnir.protocol.launch import Network, ProviderLogin, ProviderRoute
from mjolnir.system import worker_directory
from mjolnir.system.unix_socket import connected

_HEAD_BYTES = 2**16
_PIECE_BYTES = 2**16
_TIMEOUT_SECONDS = 30
_MOST_CONNECTIONS = 256
_PORTS = {"http": 80, "https": 443}
_REQUEST_LINE = re.compile(
    r"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT) ([!-~]+) HTTP/1\.[01]"
)
_HEADER = re.compile(r"([\w-]+):[ \t]*([^\r\n\0]*)")
_HOST = re.compile(r"[a-z0-9._:-]{1,253}")
_CREDENTIAL_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_HOP_HEADERS = ("host", "connection", "proxy-connection", "proxy-authorization", "keep-alive")

Headers = list[tuple[str, str]]


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        body = f"{reason}\n".encode()
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(body)}\r\n"
        self.response = f"{head}Connection: close\r\n\r\n".encode() + body


def is_allowed(hosts: Sequence[str], host: str, port: int) -> bool:
    """An entry is a name or `*.name`, for ports 80 and 443 unless it ends in `:port`."""
    for entry in hosts:
        name, _, wanted = entry.lower().partition(":")
        is_named = host == name or (name.startswith("*.") and host.endswith(name[1:]))
        if is_named and port in ([int(wanted)] if wanted else _PORTS.values()):
            return True
    return False


class SandboxProxy:
    def __init__(self, network: Network, directory: str) -> None:
        self._network = network
        self._refusals = os.path.join(directory, worker_directory.REFUSALS)
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        # On macOS other users can reach the port.
        self.path = f"/{os.urandom(16).hex()}"

    def serve_in_background(self, listener: socket.socket) -> None:
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        while self._room.acquire():
            try:
                client = listener.accept()[0]
            except OSError:
                self._room.release()
            else:
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            try:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with self._open(client) as server:
                    _join(client, server)
            except _Refusal as refusal:
                client.sendall(refusal.response)
                # Closing on an unread body would reset the connection, and lose the answer.
                client.shutdown(socket.SHUT_WR)
                while client.recv(_PIECE_BYTES):
                    pass
        self._room.release()

    def _open(self, client: socket.socket) -> socket.socket:
        """Read the head of a request, and return the connection that is to have the rest."""
        client.settimeout(_TIMEOUT_SECONDS)
        method, target, headers = _parse(_read_head(client))
        is_for_provider = target.startswith("/")
        if is_for_provider:
            route, target = self._provider(target)
            headers = _with_credentials(headers, route)
        try:
            url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
            host, port = (url.hostname or "").rstrip("."), url.port or _PORTS[url.scheme]
        except (ValueError, KeyError):
            host = ""
        if not _HOST.fullmatch(host):
            raise _Refusal(HTTPStatus.BAD_REQUEST, "The request names no host.")
        if not is_for_provider and not is_allowed(self._network["hosts"], host, port):
            name = host if port in _PORTS.values() else f"{host}:{port}"
            with suppress(OSError), connected(self._refusals) as worker:
                worker.sendall(name.encode())
                worker.shutdown(socket.SHUT_WR)
                worker.recv(1)
            raise _Refusal(HTTPStatus.FORBIDDEN, f"Mjolnir's sandbox does not allow {name}.")
        server = _connect(
            url.scheme, host, port, encrypt=url.scheme == "https" and method != "CONNECT"
        )
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            server.sendall(_head(method, url, headers))
        return server

    def _provider(self, target: str) -> tuple[ProviderRoute, str]:
        found = re.fullmatch(r"(/\w+)/(\d)((?:[/?].*)?)", target)
        routes = self._network["routes"]
        if found and hmac.compare_digest(found[1], self.path) and int(found[2]) < len(routes):
            route = routes[int(found[2])]
            if ".." not in re.split(r"[/\\?]", unquote(found[3])):
                return route, route["url"].rstrip("/") + found[3]
        raise _Refusal(HTTPStatus.NOT_FOUND, "This is the proxy of Mjolnir's sandbox.")


def _with_credentials(headers: Headers, route: ProviderRoute) -> Headers:
    """A login is read at each request, since its owner may have renewed it."""
    secrets = dict(route["secrets"])
    login = route["login"]
    if login and any(login["placeholder"] in value.split(" ") for _, value in headers):
        secrets[login["placeholder"]] = _token(login)

    def filled(value: str) -> str:
        return " ".join(secrets.get(word, word).strip() for word in value.split(" "))

    return [(k, filled(v) if k.lower() in _CREDENTIAL_HEADERS else v) for k, v in headers]


def _token(login: ProviderLogin) -> str:
    try:
        stored = read_login(login["file"], login["keychain_command"])
    except (OSError, ValueError) as error:
        # Its owner may be in the middle of writing it, and agents try again after this status.
        raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"Mjolnir has no login: {error}.") from None
    if token := text_at(stored, *login["keys"]):
        return token
    raise _Refusal(HTTPStatus.UNAUTHORIZED, "The login has expired, or was ended.")


def _read_head(peer: socket.socket) -> str:
    """Up to the blank line, leaving what follows unread."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        waiting = peer.recv(_PIECE_BYTES, socket.MSG_PEEK)
        if not waiting or len(head) > _HEAD_BYTES:
            raise _Refusal(HTTPStatus.BAD_REQUEST, "The headers are cut short, or too long.")
        tail = head[-3:]
        end = (tail + waiting).find(b"\r\n\r\n")
        head += peer.recv(len(waiting) if end < 0 else end + 4 - len(tail))
    return head[:-4].decode("latin-1")


def _parse(head: str) -> tuple[str, str, Headers]:
    first, *lines = head.split("\r\n")
    request, headers = _REQUEST_LINE.fullmatch(first), [_HEADER.fullmatch(each) for each in lines]
    if not request or not all(headers):
        raise _Refusal(HTTPStatus.BAD_REQUEST, "The request is not HTTP that the proxy knows.")
    return request[1], request[2], [(each[1], each[2]) for each in headers if each]


def _head(method: str, url: SplitResult, headers: Headers) -> bytes:
    """The connection ends with this request, so that the next one is read here too."""
    kept = [(name, value) for name, value in headers if name.lower() not in _HOP_HEADERS]
    is_upgrade = any(name.lower() == "upgrade" for name, _ in kept)
    own = {
        "Host": url.netloc.rpartition("@")[2],
        "Connection": "Upgrade" if is_upgrade else "close",
    }
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    lines = [f"{method} {path} HTTP/1.1", *(f"{k}: {v}" for k, v in [*own.items(), *kept])]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")


def _connect(scheme: str, host: str, port: int, encrypt: bool) -> socket.socket:
    outer = getproxies_environment().get(scheme)
    try:
        if outer and not proxy_bypass(host) and host not in ("localhost", "127.0.0.1", "::1"):
            server = _tunnel(urlsplit(outer if "://" in outer else f"http://{outer}"), host, port)
        else:
            server = socket.create_connection((host, port), _TIMEOUT_SECONDS)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if encrypt:
            return ssl.create_default_context().wrap_socket(server, server_hostname=host)
        return server
    except (OSError, ValueError) as error:
        raise _Refusal(HTTPStatus.BAD_GATEWAY, f"{host} could not be reached: {error}") from None


def _tunnel(outer: SplitResult, host: str, port: int) -> socket.socket:
    """Through the proxy that this machine itself must use."""
    server = socket.create_connection((outer.hostname, outer.port or 80), _TIMEOUT_SECONDS)
    lines = [f"CONNECT {host}:{port} HTTP/1.1", f"Host: {host}:{port}"]
    if outer.username:
        login = unquote(f"{outer.username}:{outer.password or ''}").encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    server.sendall("\r\n".join([*lines, "", ""]).encode())
    status = _read_head(server).partition("\r\n")[0]
    if status.split()[1:2] != ["200"]:
        raise OSError(f"this machine's own proxy answered {status}")
    return server


def _join(client: socket.socket, server: socket.socket) -> None:
    """In one thread, since a TLS connection cannot be shared by two."""
    peers = {client: server, server: client}
    unsent = dict.fromkeys(peers, b"")
    for each in peers:
        each.setblocking(False)
    while True:
        moved, waiting = False, select.poll()
        for source, sink in peers.items():
            with suppress(BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                unsent[sink] = unsent[sink] or source.recv(_PIECE_BYTES)
                if not unsent[sink]:
                    return
                unsent[sink] = unsent[sink][sink.send(unsent[sink]) :]
                moved = True
        for each, other in peers.items():
            reading = 0 if unsent[other] else select.POLLIN
            if events := reading | (select.POLLOUT if unsent[each] else 0):
                waiting.register(each, events)
        if not moved:
            waiting.poll()
