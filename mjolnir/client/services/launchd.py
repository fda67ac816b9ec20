"""A launchd agent."""

import os
import time
from contextlib import suppress
from pathlib import Path

from mjolnir.client.errors import ClientError
from mjolnir.client.services.base import RESTART_SECONDS, STOP_SECONDS, Program, Service, process_id

_LOOK_SECONDS = 0.2


class Launchd(Service):
    advice = "It runs while you are logged in at the Mac's own screen."

    @property
    def file(self) -> Path:
        return Path(self._locations.home, "Library", "LaunchAgents", f"{self._label}.plist")

    @property
    def complaints(self) -> str:
        return os.path.join(self._locations.data_dir, "launchd.log")

    def definition(self, program: Program) -> bytes:
        import plistlib

        return plistlib.dumps(
            {
                "Label": self._label,
                "ProgramArguments": list(program.argv),
                "EnvironmentVariables": dict(program.environment),
                "WorkingDirectory": "/",
                "Umask": program.umask,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": RESTART_SECONDS,
                "ExitTimeOut": STOP_SECONDS,
                "AbandonProcessGroup": True,
                # Otherwise launchd throttles it, and so every build that an agent runs.
                "ProcessType": "Interactive",
                "StandardErrorPath": self.complaints,
            }
        )

    def enable(self) -> None:
        self.disable()
        # launchd remembers an agent that was once switched off, and refuses to load it.
        self._run("launchctl", "enable", self._target)
        self._run("launchctl", "bootstrap", self._domain, str(self.file))

    def disable(self) -> None:
        """`bootout` returns before the agent has gone, and until then `bootstrap` fails."""
        with suppress(ClientError):
            self._run("launchctl", "bootout", self._target)
        deadline = time.monotonic() + STOP_SECONDS
        # It fails once the agent is not loaded, which is what is wanted.
        with suppress(ClientError):
            while time.monotonic() < deadline:
                self._run("launchctl", "print", self._target)
                time.sleep(_LOOK_SECONDS)

    def start(self) -> int | None:
        return process_id(self._run("launchctl", "kickstart", "-p", self._target))

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self._label}"

    @property
    def _label(self) -> str:
        return f"local.{self._name}"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"
