"""How an agent, and what may be done with it, are described."""

import os
import shlex
import shutil
from collections.abc import Callable, Sequence

from attrs import frozen

from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.consent.edits import Edit


@frozen
class SettingsFolder:
    """An agent's own directory: `below` the directory in `variable`, or else at `usual`."""

    usual: str
    variable: str = ""
    below: str = ""

    def of(self, home: AgentHome) -> str:
        moved = home.environ.get(self.variable, "")
        parts = (moved, self.below) if os.path.isabs(moved) else (home.path, self.usual)
        return os.path.normpath(os.path.join(*parts))


@frozen
class HookTarget:
    """What an installed hook must know of the daemon that it reports to."""

    label: str
    """Names the files and blocks of this instance."""
    python: str
    socket: str

    def argv(self, receiver: str) -> list[str]:
        return [self.python, "-P", "-m", "mjolnir", "hook-post", receiver, "--socket", self.socket]

    def command(self, receiver: str) -> str:
        return shlex.join(self.argv(receiver))

    def mark(self, receiver: str) -> str:
        """The part of the command that stays the same when Mjolnir is installed elsewhere."""
        return shlex.join(self.argv(receiver)[4:])


@frozen
class FileChange:
    file: str
    """Below the permission's folder."""
    edit: Edit
    choose: Callable[[str], str | None] | None = None
    """Given the folder, the file to edit in place of `file`, or None for no edit. Blocks."""


@frozen
class Installer:
    folder: SettingsFolder
    changes: Callable[[HookTarget], Sequence[FileChange]]
    needs_version: str | None = None


@frozen
class Permission:
    key: str
    title: str
    touches: str
    feature_unlocked: str
    installer: Installer | None = None
    """None for a permission that only reads."""


@frozen
class AgentDeclaration:
    name: str
    display_name: str
    permissions: Sequence[Permission]
    program: str | None = None
    """None for what every machine has."""
    folder: SettingsFolder | None = None

    def executable(self, home: AgentHome) -> str | None:
        """Blocks."""
        return self.program and shutil.which(self.program, path=home.environ.get("PATH", ""))

    def is_detected(self, home: AgentHome) -> bool:
        """It opens nothing, so it needs no consent. Blocks."""
        has_folder = self.folder is not None and os.path.isdir(self.folder.of(home))
        return self.program is None or has_folder or self.executable(home) is not None
