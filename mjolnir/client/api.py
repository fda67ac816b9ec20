"""The control API, over the daemon's local socket."""

import json
import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from mjolnir.client.errors import Disconnected, Incompatible, NotRunning, Refused
from mjolnir.client.http import Response, ServerEvent, frames, send_request
from mjolnir.client.json_object import given, read
from mjolnir.system.unix_socket import socket_address

if TYPE_CHECKING:
    from attrs import AttrsInstance

    from mjolnir.client.websocket import WebSocket

T = TypeVar("T")
Body: TypeAlias = "AttrsInstance | Mapping[str, object] | bytes | None"

API_VERSION = "1"
PREFIX = "/api/v1"
SILENCE_SECONDS = 120.0
# For a request that is answered only once a whole checkout has been read.
LONG_SILENCE_SECONDS = 3600.0
# For work that runs the person's own commands any number of times.
UNBOUNDED_SILENCE_SECONDS = 7 * 86400


def route(*segments: str, **query: object) -> str:
    """A path below the prefix. A query value of None is left out, and a list is repeated."""
    path = "".join("/" + _escaped(segment) for segment in segments)
    pairs = [
        f"{name}={_escaped(json.dumps(each) if isinstance(each, bool) else str(each))}"
        for name, value in given(**query).items()
        for each in (value if isinstance(value, list | tuple) else [value])
    ]
    return f"{path}?{'&'.join(pairs)}" if pairs else path


def _escaped(text: str) -> str:
    if text.isascii() and text.replace("-", "").isalnum():
        return text
    # Most paths do without this import, which costs a twentieth of the start of `mj`.
    from urllib.parse import quote

    return quote(text, safe="", errors="replace")


def new_command_id() -> str:
    return f"mj-{os.urandom(12).hex()}"


def check_version(version: str | None) -> None:
    """Raises Incompatible unless `version`, an `Mj-Api-Version` header, is ours."""
    if version is None:
        raise Incompatible(
            "the answer has no Mj-Api-Version header, so it came from an older daemon or from "
            "another program; run `mj daemon restart`"
        )
    if version.partition(".")[0] != API_VERSION:
        raise Incompatible(
            f"the daemon speaks API version {version} and this client speaks version "
            f"{API_VERSION}; run `mj daemon restart`"
        )


def encode(body: Body) -> tuple[bytes, str]:
    """A request's bytes and their content type."""
    if body is None or isinstance(body, bytes):
        return body or b"", "application/octet-stream"
    # An argument that was not UTF-8 holds lone surrogates, which the API refuses.
    return json.dumps(body, ensure_ascii=False).encode(errors="replace"), "application/json"


def refusal(status: int, body: bytes) -> Refused:
    said = json.loads(body)
    return Refused(status, said["error"], said.get("code"))


class OpenResponse:
    def __init__(
        self, headers: Mapping[str, str], chunks: Iterator[bytes], connection: socket.socket
    ) -> None:
        self.headers = headers
        self.chunks = chunks
        self._connection = connection

    def hang_up(self) -> None:
        """From any thread. Whoever is reading `chunks` finds them cut short."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)


class Client:
    """Makes one connection for each call.

    `start_daemon` is called if the first call finds no daemon. One that goes away later is
    left alone: its owner stopped it, or its supervisor is restarting it.
    """

    def __init__(
        self,
        socket_path: str,
        start_daemon: Callable[[], object] | None = None,
        credential: str | None = None,
    ) -> None:
        self._socket_path = socket_path
        self._start_daemon = start_daemon
        self._headers = {"Host": "localhost"}
        if credential:
            self._headers["Authorization"] = f"Bearer {credential}"

    def get(self, path: str, shape: type[T], timeout: float = SILENCE_SECONDS) -> T:
        return read(self.request("GET", path, timeout=timeout), shape)

    def post(self, path: str, body: Body, shape: type[T]) -> T:
        return read(self.request("POST", path, body), shape)

    def request(
        self, method: str, path: str, body: Body = None, timeout: float = SILENCE_SECONDS
    ) -> bytes:
        """The body of the answer, unchanged. `timeout` is the longest silence to put up with."""
        with self.open(method, path, body, timeout) as answer:
            return b"".join(answer.chunks)

    def stream(self, path: str) -> Iterator[ServerEvent]:
        with self.open("GET", path) as answer:
            yield from frames(answer.chunks)

    @contextmanager
    def open(
        self, method: str, path: str, body: Body = None, timeout: float = SILENCE_SECONDS
    ) -> Iterator[OpenResponse]:
        """An answer whose body is read as it arrives."""
        with self._connect_or_start() as connection, connection.makefile("rb") as stream:
            connection.settimeout(timeout)
            with _as_disconnection(timeout):
                send_request(connection, method, PREFIX + path, self._headers, *encode(body))
                response = Response(stream)
            check_version(response.headers.get("mj-api-version"))
            chunks = _chunks_of(response, timeout)
            if response.status >= 400:
                raise refusal(response.status, b"".join(chunks))
            yield OpenResponse(response.headers, chunks, connection)

    def websocket(self, path: str) -> "WebSocket":
        """Close it after use."""
        from mjolnir.client.websocket import WebSocket

        return WebSocket(self._connect_or_start(), PREFIX + path, self._headers)

    def _connect_or_start(self) -> socket.socket:
        start_daemon, self._start_daemon = self._start_daemon, None
        try:
            return self._connect()
        except NotRunning:
            if start_daemon is None:
                raise
        start_daemon()
        return self._connect()

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            with socket_address(self._socket_path) as address:
                connection.connect(address)
        except OSError as error:
            connection.close()
            absent = isinstance(error, FileNotFoundError | ConnectionRefusedError)
            message = f"cannot connect to the daemon at {self._socket_path}: {error.strerror}"
            raise (NotRunning if absent else Disconnected)(message) from None
        return connection


def _chunks_of(response: Response, timeout: float) -> Iterator[bytes]:
    with _as_disconnection(timeout):
        yield from response.chunks()


@contextmanager
def _as_disconnection(timeout: float) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise Disconnected(f"the daemon sent nothing for {timeout:.0f} seconds") from None
    except OSError as error:
        raise Disconnected(f"lost the connection to the daemon: {error.strerror}") from None
