"""The daemon's ports for one preview: one on loopback, and one for other devices."""

import errno
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from attrs import evolve
from twisted.internet.defer import gatherResults, maybeDeferred
from twisted.internet.error import CannotListenError

from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import Failed
from mjolnir.previews.proxy import Connect, PreviewProxy
from mjolnir.store.previews import Preview
from mjolnir.web.tls import RemoteAddress

# A browser tries both for `*.localhost`, so no other server may have either.
_LOOPBACK = ("127.0.0.1", "::1")
_ATTEMPTS = 5


class PreviewListeners:
    """`preview` has the ports that it got, which are the stored ones unless those were taken."""

    def __init__(self, reactor: Any, preview: Preview, connect: Connect) -> None:
        self._reactor = reactor
        self._proxy = PreviewProxy(reactor, preview, connect)
        self._local: list[Any] = []
        self._remote: list[Any] = []
        self._remote_address: RemoteAddress | None = None
        self.preview = preview

    @property
    def local_url(self) -> str:
        return f"http://{_LOOPBACK[0]}:{self.preview.local_port}/{self.preview.token}/"

    @property
    def url(self) -> str:
        if self._remote_address is None:
            return self.local_url
        name, preview = self._remote_address.name, self.preview
        return f"https://{name}:{preview.remote_port}/{preview.token}/"

    async def listen(self, remote: RemoteAddress | None) -> None:
        """Call it again when `remote` changes."""
        if not self._local:
            plain = partial(self._reactor.listenTCP, factory=self._proxy)
            self._local = await _listen_on_all(plain, _LOOPBACK, self.preview.local_port)
            self.preview = evolve(self.preview, local_port=self._local[0].getHost().port)
        if remote == self._remote_address:
            return
        old, self._remote, self._remote_address = self._remote, [], None
        await _close(old)
        if remote is not None:
            tls = partial(self._reactor.listenSSL, factory=self._proxy, contextFactory=remote.tls)
            self._remote = await _listen_on_all(tls, remote.hosts, self.preview.remote_port)
            self.preview = evolve(self.preview, remote_port=self._remote[0].getHost().port)
            self._remote_address = remote

    async def close(self) -> None:
        """What is connected is cut off too."""
        self._proxy.hang_up()
        await _close([*self._local, *self._remote])


async def _listen_on_all(
    listen: Callable[..., Any], hosts: Sequence[str], wanted: int
) -> list[Any]:
    """At one number, on those of the addresses that the machine has."""
    for number in (wanted, *[0] * _ATTEMPTS):
        ports, problems = [], []
        for host in hosts:
            try:
                ports.append(listen(number, interface=host))
                number = ports[0].getHost().port
            except CannotListenError as error:
                problems.append(error.socketError)
        if ports and all(getattr(each, "errno", None) != errno.EADDRINUSE for each in problems):
            return ports
        await _close(ports)
    raise Failed(f"no port for a preview could be opened on {', '.join(hosts)}: {problems}")


async def _close(ports: Sequence[Any]) -> None:
    await uninterrupted(gatherResults([maybeDeferred(port.stopListening) for port in ports]))
