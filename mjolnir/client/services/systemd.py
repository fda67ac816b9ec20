"""A systemd user unit."""

import os
import re
from pathlib import Path

from mjolnir.client.services.base import RESTART_SECONDS, STOP_SECONDS, Program, Service, process_id

_UNIT = """\
# Written by `mj service install`. Keep your own changes in `systemctl --user edit`.

[Unit]
Description=Mjolnir

[Service]
Type=exec
ExecStart={command}
WorkingDirectory=/
UMask={umask:04o}
{environment}
Restart=on-failure
RestartSec={restart}
TimeoutStopSec={stop}
# Workers share the daemon's control group, and must outlive it.
KillMode=process
# An agent that runs out of memory must not stop the daemon.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""
_NEEDS_ESCAPE = re.compile(rb"""[^ -~]|["'\\]""")


class Systemd(Service):
    advice = "systemd ends its agents at your last logout, unless you run `loginctl enable-linger`."

    @property
    def file(self) -> Path:
        config = self._environ.get("XDG_CONFIG_HOME") or f"{self._locations.home}/.config"
        return Path(config, "systemd", "user", self._unit)

    @property
    def complaints(self) -> str:
        return f"`journalctl --user -u {self._unit}`"

    def definition(self, program: Program) -> bytes:
        executable, *arguments = program.argv
        # Variables are expanded in the arguments, and nowhere else.
        words = [executable, *(each.replace("$", "$$") for each in arguments)]
        settings = (_quoted(f"{name}={value}") for name, value in program.environment.items())
        return _UNIT.format(
            command=" ".join(map(_quoted, words)),
            umask=program.umask,
            environment="\n".join(f"Environment={each}" for each in settings),
            restart=RESTART_SECONDS,
            stop=STOP_SECONDS,
        ).encode()

    def enable(self) -> None:
        # This reloads the unit too.
        self._systemctl("enable")

    def disable(self) -> None:
        self._systemctl("disable", "--now")

    def start(self) -> int | None:
        # `start` does nothing until systemd has noticed that the last daemon ended.
        self._systemctl("restart")
        return process_id(self._systemctl("show", "--property=MainPID", "--value"))

    @property
    def _unit(self) -> str:
        return f"{self._name}.service"

    def _systemctl(self, *arguments: str) -> str:
        return self._run("systemctl", "--user", *arguments, self._unit)


def _quoted(word: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda match: rb"\x%02x" % ord(match[0]), os.fsencode(word))
    return '"' + escaped.decode().replace("%", "%%") + '"'
