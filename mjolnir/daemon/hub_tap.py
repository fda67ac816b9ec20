"""`twistd mjolnir-hub`."""

# mypy: allow-untyped-calls

import os
from collections.abc import Callable
from typing import TypeVar

from twisted.application.service import IService, MultiService
from twisted.logger import Logger
from twisted.python import usage

from mjolnir.config import Address
from mjolnir.config.features import DEFAULT_CONTACT, contact, is_http_url
from mjolnir.daemon.hub import HubSettings, build_hub
from mjolnir.daemon.lock import DaemonLock
from mjolnir.daemon.tap import explaining_refusals, find_locations, raise_descriptor_limit
from mjolnir.daemon.timers import keep_timers_steady
from mjolnir.model.errors import Invalid
from mjolnir.notify.pusher import PushPolicy
from mjolnir.web.ports import remove_stale_socket
from mjolnir.web.tls import IdentityFiles

T = TypeVar("T")

_log = Logger()


class Options(usage.Options):
    synopsis = "[options]"
    longdesc = "Show many machines' coding agents in one place."
    optFlags = (("auth", None, "Let in only the holders of tokens, which `mj hub` issues."),)
    optParameters = (
        ("bind", "b", "127.0.0.1:7839", "Listen at this HOST:PORT."),
        ("tls-cert", None, None, "Serve HTTPS with this PEM certificate and its chain."),
        ("tls-key", None, None, "The certificate's key."),
        ("public-url", None, None, "Where others reach the hub, for the links that it makes."),
        ("push-contact", None, DEFAULT_CONTACT, "Whom a push service may contact."),
        ("push-delay", None, "2", "Push a state once it has lasted this many seconds."),
        ("instance", "i", None, "Keep the hub's files with this instance's."),
    )

    def __init__(self) -> None:
        super().__init__()
        self["push-hosts"] = []

    def opt_push_host(self, host: str) -> None:
        """Allow push endpoints at this host, even if it is private or has no TLS. Repeatable."""
        self["push-hosts"].append(host)


def makeService(options: Options) -> IService:
    from twisted.internet import reactor  # noqa: TID251

    keep_timers_steady(reactor)
    with explaining_refusals():
        settings = _settings(options)
        os.umask(0o077)
        locations = find_locations(dict(os.environ), options["instance"])
        os.makedirs(locations.hub_dir, exist_ok=True)
        tree = MultiService()
        DaemonLock(os.path.join(locations.hub_dir, "hub.lock")).setServiceParent(tree)
        remove_stale_socket(locations.hub_socket)
        raise_descriptor_limit()
        build_hub(reactor, os.environ, locations, settings).setServiceParent(tree)
        return tree


def _settings(options: Options) -> HubSettings:
    def read(name: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(options[name])
        except ValueError as error:
            raise Invalid(f"--{name} {error}") from None

    bind, files = read("bind", Address.parse), (options["tls-cert"], options["tls-key"])
    if not bind.is_loopback and not options["auth"]:
        raise Invalid(f"{bind} is not a loopback address, so the hub needs --auth")
    if any(files) and not all(files):
        raise Invalid("--tls-cert and --tls-key go together")
    if not bind.is_loopback and not any(files):
        _log.warn("Without --tls-cert, tokens and sessions cross the network unencrypted")
    return HubSettings(
        bind,
        bool(options["auth"]),
        IdentityFiles(*map(os.path.abspath, files)) if all(files) else None,
        options["public-url"] and read("public-url", _url),
        PushPolicy(read("push-contact", contact), options["push-hosts"]),
        read("push-delay", _seconds),
    )


def _url(text: str) -> str:
    if not is_http_url(text):
        raise ValueError(f"must be like https://hub.example.com, not {text!r}")
    return text.rstrip("/")


def _seconds(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"must be a whole number of seconds, not {text!r}")
    return int(text)
