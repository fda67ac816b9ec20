"""The control API of a daemon that is reached by its URL, with its token."""

import os
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from urllib.parse import urlsplit

from mjolnir.client.api import PREFIX, SILENCE_SECONDS, Body, Client, OpenResponse
from mjolnir.client.errors import ClientError, NotRunning
from mjolnir.proxies import proxy_for

CONNECT_SECONDS = 15

_WORD = re.compile(r"[!-~]+")
# One would change a directory there as if it were ours. The other gives a command to run here.
_NEEDS_ONE_MACHINE = re.compile(r"/sessions/[^/]+/(apply|terminal)(\?.*)?")


class RemoteClient(Client):
    """The certificate must pass the system's authorities, or those of `SSL_CERT_FILE`."""

    def __init__(self, url: str, token: str) -> None:
        """Raises ValueError if either cannot be used."""
        super().__init__(socket_path="")
        parts = urlsplit(url.strip())
        is_bare = parts.path.rstrip("/") in ("", PREFIX) and not parts.query
        is_host = _WORD.fullmatch(parts.netloc) and "@" not in parts.netloc
        if parts.scheme not in ("http", "https") or not (parts.hostname and is_host and is_bare):
            raise ValueError("the URL must be like https://HOST:3765, as `mj api-info` prints it")
        if parts.scheme == "http" and not _is_loopback(parts.hostname):
            raise ValueError(f"plain HTTP to {parts.hostname} would expose the token; use https://")
        if not _WORD.fullmatch(token := token.strip()):
            raise ValueError("the token must be one word, as in the daemon's api-token file")
        self.url = f"{parts.scheme}://{parts.netloc}"
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._address = parts.hostname, parts.port or (443 if self._tls else 80)
        self._proxy = proxy_for(os.environ, self._tls is not None, *self._address)
        self._headers = {"Host": parts.netloc, "Authorization": f"Bearer {token}"}

    @contextmanager
    def open(
        self, method: str, path: str, body: Body = None, timeout: float = SILENCE_SECONDS
    ) -> Iterator[OpenResponse]:
        if _NEEDS_ONE_MACHINE.fullmatch(path):
            raise ClientError(
                "this works only on the daemon's own machine; "
                "from here, `mj diff` and `mj export` take a session's work"
            )
        with super().open(method, path, body, timeout) as answer:
            yield answer

    def _connect(self) -> socket.socket:
        try:
            connection = self._dial()
            if self._tls is None:
                return connection
            return self._tls.wrap_socket(connection, server_hostname=self._address[0])
        except ssl.SSLCertVerificationError as error:
            raise ClientError(
                f"the certificate of {self.url} is not trusted, so nothing was sent: "
                f"{error.verify_message}"
            ) from None
        except (OSError, UnicodeError, HTTPException) as error:
            why = getattr(error, "strerror", None) or error
            # A port that speaks something else will not come right by waiting.
            is_lasting = getattr(error, "errno", None) == ssl.SSL_ERROR_SSL
            kind = ClientError if is_lasting else NotRunning
            through = f" through {self._proxy}" if self._proxy else ""
            raise kind(f"cannot connect to the daemon at {self.url}{through}: {why}") from None

    def _dial(self) -> socket.socket:
        if self._proxy is None:
            return socket.create_connection(self._address, CONNECT_SECONDS)
        tunnel = HTTPConnection(self._proxy.host, self._proxy.port, timeout=CONNECT_SECONDS)
        tunnel.set_tunnel(*self._address, dict(self._proxy.headers))
        tunnel.connect()
        assert isinstance(tunnel.sock, socket.socket)
        return tunnel.sock


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
