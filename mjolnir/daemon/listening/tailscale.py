"""What the `tailscale` command says of this machine."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread, within
from mjolnir.model.errors import Failed, Unavailable
from mjolnir.targets.machine import LocalMachine, run
from mjolnir.web.tls import TlsIdentity, read_identity

STATUS_SECONDS = 15
CERTIFICATE_SECONDS = 180

_MAC_APP = "Applications/Tailscale.app/Contents/MacOS/Tailscale"
_DOMAIN = re.compile(r"[a-z0-9][a-z0-9.-]*", re.IGNORECASE)
_STATES = {
    "NeedsLogin": "Tailscale is logged out; run `tailscale up`",
    "NeedsMachineAuth": "this machine is waiting for the tailnet's administrator to approve it",
    "Stopped": "Tailscale is stopped; run `tailscale up`",
}
_ADMIN = "on the DNS page of Tailscale's admin console"


@frozen
class Node:
    domain: str
    addresses: tuple[str, ...]


def read_status(text: str) -> Node:
    """From `tailscale status --json`, which succeeds even when there is no tailnet."""
    try:
        status = json.loads(text)
        if (state := status["BackendState"]) != "Running":
            raise Unavailable(_STATES.get(state, f"Tailscale is not connected ({state})"))
        if status.get("TUN") is False:
            raise Unavailable(
                "tailscaled runs with `--tun=userspace-networking`, which gives this machine no "
                "address to listen on; run it with a TUN device"
            )
        if not (status.get("CurrentTailnet") or {}).get("MagicDNSEnabled"):
            raise Unavailable(f"MagicDNS is off; enable it {_ADMIN}")
        if not (domains := status.get("CertDomains")):
            raise Unavailable(f"HTTPS certificates are off; enable them {_ADMIN}")
        own = (status.get("Self") or {}).get("DNSName", "").removesuffix(".")
        domain = own if own in domains else domains[0]
        addresses = tuple(str(ip_address(each)) for each in status.get("TailscaleIPs") or ())
        if not (addresses and _DOMAIN.fullmatch(domain)):
            raise Unavailable("Tailscale has not given this machine a name and an address")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Failed("`tailscale status --json` printed something other than a status") from None
    return Node(domain, addresses)


class Tailscale:
    """On a Mac the command is the app itself, which opens its window unless it is told not to."""

    def __init__(self, reactor: Any, in_thread: InThread, environ: Mapping[str, str]) -> None:
        self._clock: IReactorTime = reactor
        self._in_thread = in_thread
        self._environ = environ
        self._machine = LocalMachine(reactor, {**environ, "TAILSCALE_BE_CLI": "1"})

    async def node(self) -> Node:
        return read_status(await self._run(STATUS_SECONDS, "status", "--json", "--peers=false"))

    async def identity(self, domain: str) -> TlsIdentity:
        """Tailscale keeps the certificate, and renews it when it is asked for late in its life."""
        # Through a pipe, since a sandboxed `tailscale` cannot write to our directories.
        pem = await self._run(CERTIFICATE_SECONDS, "cert", "--cert-file=-", "--key-file=-", domain)
        return read_identity(pem.encode(), pem.encode(), "the lines that `tailscale cert` printed")

    def _find(self) -> str:
        apps = [os.path.join(root, _MAC_APP) for root in ("/", self._environ.get("HOME", "/"))]
        found = (
            shutil.which(each, path=self._environ.get("PATH")) for each in ("tailscale", *apps)
        )
        return next(filter(None, found), "tailscale")

    async def _run(self, seconds: float, command: str, *arguments: str) -> str:
        running = run(self._machine, [await self._in_thread(self._find), command, *arguments])
        try:
            done = await within(seconds, self._clock, running)
        except TimeoutError:
            raise Unavailable(f"`tailscale {command}` took over {seconds} seconds") from None
        if done.status == 0:
            return done.stdout
        if "access denied" in done.stderr.lower():
            raise Failed(
                f"`tailscale {command}` was denied; run `sudo tailscale set --operator=$USER` once"
            )
        raise Failed(f"`tailscale {command}` failed: {' '.join(done.complaint.split())}")
