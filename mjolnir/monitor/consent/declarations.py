"""How an agent, and what may be done with it, are described."""

import os
import shutil
from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from mjolnir.monitor.adapters.base import Home


@frozen
class Permission:
    key: str
    title: str
    touches: str
    feature_unlocked: str
    kind: Literal["observe", "modify"] = "observe"


@frozen
class Folder:
    """An agent's own directory: `below` the directory in `variable`, or else at `usual`."""

    usual: str
    variable: str = ""
    below: str = ""

    def of(self, home: Home) -> str:
        moved = home.environ.get(self.variable, "")
        parts = (moved, self.below) if os.path.isabs(moved) else (home.path, self.usual)
        return os.path.normpath(os.path.join(*parts))


@frozen
class Agent:
    name: str
    display_name: str
    permissions: Sequence[Permission]
    program: str | None = None
    """None for what every machine has."""
    folder: Folder | None = None

    def is_detected(self, home: Home) -> bool:
        """It opens nothing, so it needs no consent. Blocks."""
        return (
            self.program is None
            or (self.folder is not None and os.path.isdir(self.folder.of(home)))
            or shutil.which(self.program, path=home.environ.get("PATH", "")) is not None
        )
