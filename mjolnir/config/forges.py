"""The sections of `config.toml` for forges and pull requests."""

import re
from typing import Annotated, Literal

from attrs import field, frozen

from mjolnir.config.environment import Setting
from mjolnir.config.values import Name, Positive, at_least

ForgeKind = Literal["github", "gitea", "gitlab"]


def _forge_url(text: str) -> str:
    if not re.fullmatch(r"https?://[A-Za-z0-9.-]+(:\d{1,5})?(/[\w./-]*)?", text, re.ASCII):
        raise ValueError("must be an https:// or http:// URL with no credentials")
    return text.rstrip("/")


@frozen
class ForgeSettings:
    kind: Literal["github", "gitea", "forgejo", "gitlab"]
    """The forge's software."""
    url: Annotated[str, _forge_url]
    """The address of its front page."""
    token: Setting = field(default="", repr=False)
    """Like a variable, it can come from a secret. By default `gh`, `tea` or `glab` is asked."""


@frozen
class PullRequestSettings:
    interval_seconds: Annotated[int, at_least(1, at_most=3600)] = 30
    """The time between looks at a pull request, or at a project's labelled issues."""
    checks_start_seconds: Positive = 180
    """How long a commit's first check may take to appear."""
    checks_finish_seconds: Positive = 3 * 3600
    """How long its checks may run before you are told."""


def _label(text: str) -> str:
    if not text.strip() or "," in text:
        raise ValueError("must be the name of one label, with no comma")
    return text.strip()


@frozen
class IssueSettings:
    label: Annotated[str, _label]
    """An issue becomes a task when someone with write access gives it this label."""
    profile: Name | None = None
    """The profile of those tasks."""
    target: Name = "sandbox"
    """Their target."""
    workspace: Name = "issues"
    """The name of their workspace, which is made if need be."""
    then: Literal["pr", "merge"] = "pr"
    """What is done with their work."""
