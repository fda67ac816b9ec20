"""The sections that tune one feature each."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from attrs import field, frozen

from mjolnir.config.notices import DEFAULT_CONTACT, Command, Contact, Occasion, Webhook
from mjolnir.config.problems import BadKey
from mjolnir.config.values import LocalPath, Name, Positive, at_least

MAX_REVIEWERS = 3

Permissions = Mapping[str, Literal["read", "write"]]


@frozen
class Switch:
    enabled: bool = True


@frozen
class ModelChoice:
    model: Name
    effort: Name | None = None


@frozen
class ReviewSettings:
    reviewers: tuple[ModelChoice, ...] = ()

    def __attrs_post_init__(self) -> None:
        if len(self.reviewers) > MAX_REVIEWERS:
            raise BadKey("reviewers", f"can list at most {MAX_REVIEWERS}")


@frozen
class SubagentSettings:
    max_concurrent: Annotated[int, at_least(1, at_most=64)] = 6
    straightforward: ModelChoice | None = None
    subtle: ModelChoice | None = None
    oracle: ModelChoice | None = None

    def __attrs_post_init__(self) -> None:
        if self.subtle and not self.straightforward:
            raise BadKey("straightforward", "is required with subtle")


@frozen
class GitHubApp:
    app_id: Positive
    private_key_path: LocalPath
    installations: Mapping[str, Positive] = field(factory=dict)
    session_permissions: Permissions | None = None
    token_permissions: Permissions | None = None


def _clamp_interval(seconds: int) -> int:
    return min(max(seconds, 10), 3600)


def _api_base(text: str) -> str:
    if not re.fullmatch(r"https://[A-Za-z0-9.-]+(:\d{1,5})?(/[\w./-]*)?", text, re.ASCII):
        raise ValueError("must be an https:// URL with no credentials, since tokens are sent to it")
    return text.rstrip("/")


@frozen
class GitHubWatch:
    enabled: bool = True
    interval_seconds: Annotated[int, _clamp_interval] = 60
    api_base: Annotated[str, _api_base] = "https://api.github.com"


@frozen
class GitHub:
    session_credentials: bool = True
    session_token_path: LocalPath | None = None
    app: GitHubApp | None = None
    watch: GitHubWatch = GitHubWatch()


@frozen
class Sessions:
    suspend_after_idle_seconds: Positive | None = None


@frozen
class SessionWiki:
    archive_after_days: Positive | None = None


@frozen
class Notify:
    mode: Literal["terminal", "off", "system"] = "terminal"
    bell: bool = True
    delay_seconds: Annotated[int, at_least(0)] = 2
    title: bool = True
    on: tuple[Occasion, ...] = ("waiting", "failed", "finished")
    webhooks: tuple[Webhook, ...] = ()
    command: Command = ()
    push_hosts: tuple[Name, ...] = ()
    push_contact: Contact = DEFAULT_CONTACT
