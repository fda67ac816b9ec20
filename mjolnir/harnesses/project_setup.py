"""What an agent must be given, so that in a clone it is as it would be in the source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class ClonedProject(NamedTuple):
    # The agent's directory in the source, and those above it up to the repository's top, which
    # is last. A project that was cloned from a URL has none.
    directories: Sequence[str]
    main_worktree: str | None  # The top again, unless the source is a linked worktree.
    clone: str
    home: str
    is_home_staged: bool  # The session has a part of `home`, on another machine or in a sandbox.
    approvals: Sequence[str]  # From `Harness.lasting_rules`.
    read_only: bool


class ProjectSetup(NamedTuple):
    """Each maps a name to a file's text. The last two may hold secrets."""

    instructions: Mapping[str, str] = {}  # By their paths in the clone.
    settings: Mapping[str, str] = {}  # Likewise.
    option_files: Mapping[str, str] = {}  # By the agent's option that is to name each.
