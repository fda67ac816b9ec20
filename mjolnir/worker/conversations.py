"""Taking an agent's own conversation out of its home, and putting it into another."""

from __future__ import annotations

import os
from collections.abc import Callable

from mjolnir.worker import files
from mjolnir.worker.checkout.native import Native
from mjolnir.worker.checkout.paths import Tree, find
from mjolnir.worker.checkout.scratch import remove_tree
from mjolnir.worker.wire import Json

_WHOLE_HOME = [f"{files.HOME}/**"]


def gather(request: Json, note: Callable[[str], None]) -> Native | None:
    if request["home"] is None and find(request["directory"], _WHOLE_HOME):
        return Native(root=request["directory"], files=_WHOLE_HOME)
    return None


def place(request: Json, note: Callable[[str], None]) -> None:
    staging = request["staging"]
    if request["home"] is None:
        for path in find(staging, _WHOLE_HOME):
            os.replace(os.path.join(staging, path), Tree(request["directory"]).place(path))
    remove_tree(staging)
