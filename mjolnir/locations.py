"""Where an instance keeps its files, and which ports it takes by default.

`mj` imports this on every run, so it stays on the cheapest parts of the standard library.
"""

import os
import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

IDENTIFIER = re.compile(r"(?!\.{1,2}\Z)[A-Za-z0-9._-]{1,64}\Z")
IDENTIFIER_RULE = "1 to 64 letters, digits, '.', '_' or '-', and not '.' or '..'"

# The variables with which `mj`, inside a session, finds its daemon.
SESSION_SOCKET, SESSION_CREDENTIAL = "MJ_SESSION_SOCKET", "MJ_SESSION_CREDENTIAL"

_CONTROL_PORT = 3765
_MONITOR_PORT = 7837
_INSTANCE_CONTROL_PORTS = range(38000, 39000)
_INSTANCE_MONITOR_PORTS = range(39000, 40000)


class Locations(NamedTuple):
    """The directories of one instance. Every path is absolute."""

    instance: str | None
    home: str
    config_dir: str
    data_dir: str
    cache_dir: str
    monitor_dir: str

    @classmethod
    def find(cls, environ: Mapping[str, str], instance: str | None = None) -> "Locations":
        """Raises ValueError if the instance's name is unusable."""
        instance = instance or environ.get("MJ_INSTANCE") or None
        if instance is not None and not IDENTIFIER.match(instance):
            raise ValueError(f"the instance name {instance!r} must be {IDENTIFIER_RULE}")
        home = environ.get("HOME") or os.path.expanduser("~")
        suffix = ("instances", instance) if instance else ()

        def directory(override: str, base: str, default: str, *below: str) -> str:
            usual = os.path.join(environ.get(base) or f"{home}/{default}", "mjolnir", *below)
            return os.path.abspath(environ.get(override) or usual)

        monitor_dir = environ.get("IRRLICHT_HOME") or f"{home}/.local/share/irrlicht"
        return cls(
            instance=instance,
            home=home,
            config_dir=directory("MJ_CONFIG_DIR", "XDG_CONFIG_HOME", ".config", *suffix),
            data_dir=directory("MJ_DATA_DIR", "XDG_DATA_HOME", ".local/share", *suffix),
            cache_dir=directory("MJ_CACHE_DIR", "XDG_CACHE_HOME", ".cache"),
            monitor_dir=os.path.abspath(os.path.join(monitor_dir, *suffix)),
        )

    @property
    def config_file(self) -> str:
        return os.path.join(self.config_dir, "config.toml")

    @property
    def secrets_file(self) -> str:
        return os.path.join(self.config_dir, "secrets.toml")

    @property
    def socket(self) -> str:
        return os.path.join(self.data_dir, "daemon.sock")

    @property
    def session_socket(self) -> str:
        """In a directory of its own, which an agent goes on seeing when the socket is replaced."""
        return os.path.join(self.data_dir, "for-sessions", "daemon.sock")

    def session_credential(self, environ: Mapping[str, str]) -> str | None:
        """None, unless `environ` is that of one of this instance's sessions."""
        is_ours = environ.get(SESSION_SOCKET) == self.session_socket
        return environ.get(SESSION_CREDENTIAL) if is_ours else None

    @property
    def sandboxes_dir(self) -> str:
        return os.path.join(self.data_dir, "sandboxes")

    @property
    def monitor_socket(self) -> str:
        """Where clients of the monitor API expect it."""
        return os.path.join(self.monitor_dir, "irrlichd.sock")

    @property
    def lock_file(self) -> str:
        """Locked while a daemon runs, and holds its process id."""
        return os.path.join(self.data_dir, "daemon.lock")

    @property
    def log_file(self) -> str:
        return os.path.join(self.data_dir, "daemon.log")

    @property
    def token_file(self) -> str:
        return os.path.join(self.data_dir, "api-token")

    @property
    def database(self) -> str:
        return os.path.join(self.data_dir, "mjolnir.sqlite3")

    @property
    def hub_dir(self) -> str:
        return os.path.join(self.data_dir, "hub")

    @property
    def hub_socket(self) -> str:
        return os.path.join(self.hub_dir, "hub.sock")

    @property
    def control_port(self) -> int:
        return self._port(_CONTROL_PORT, _INSTANCE_CONTROL_PORTS)

    @property
    def monitor_port(self) -> int:
        return self._port(_MONITOR_PORT, _INSTANCE_MONITOR_PORTS)

    def _port(self, usual: int, for_instances: range) -> int:
        if self.instance is None:
            return usual
        return for_instances[zlib.crc32(self.instance.encode()) % len(for_instances)]
