"""The sections of `config.toml` that each tune one feature."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import urlsplit

from attrs import evolve, field, fields, frozen

from mjolnir.config.environment import Setting
from mjolnir.config.problems import BadKey, ConfigError
from mjolnir.config.reader import ConfigReader, Table
from mjolnir.config.values import LocalPath, Name, Positive, at_least, not_empty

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
class SessionSettings:
    suspend_after_idle_seconds: Positive | None = None


@frozen
class SessionWiki:
    archive_after_days: Positive | None = None


# Push services require a contact. An operator who wants to be reached gives their own.
DEFAULT_CONTACT = "mailto:mjolnir@example.com"


def contact(text: str) -> str:
    if not text.startswith(("mailto:", "https://")):
        raise ValueError(f"must start with mailto: or https://, not {text!r}")
    return text


Occasion = Literal["waiting", "failed", "finished"]
Command = Annotated[tuple[str, ...], not_empty]
Contact = Annotated[str, contact]


def is_http_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@frozen
class Webhook:
    url: Setting
    shape: Literal["json", "ntfy", "slack"] = "json"
    token: Setting = ""

    def __attrs_post_init__(self) -> None:
        if isinstance(self.url, str) and not is_http_url(self.url):
            raise BadKey("url", "must be a URL that starts with https:// or http://")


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


Theme = Literal[
    "dark", "light", "catppuccin-mocha", "dracula", "gruvbox", "nord", "solarized-light"
]


@frozen
class Appearance:
    theme: Theme = "dark"
    sessions_side: Literal["left", "right"] = "left"
    sidebar_size: Annotated[int, at_least(24, at_most=100)] = 42


APPEARANCE_KEYS = tuple(each.name for each in fields(Appearance))


def read_appearance(reader: ConfigReader, document: Table, file: str) -> Appearance:
    """A value that cannot be used is only a warning: no daemon should stop over a colour."""
    appearance = Appearance()
    for name in filter(document.__contains__, APPEARANCE_KEYS):
        trial = ConfigReader(file, reader.home)
        trial.read(Appearance, {name: document[name]}, ())
        try:
            trial.raise_errors()
        except ConfigError as error:
            reader.warnings.append(str(error))
        else:
            appearance = evolve(appearance, **{name: document[name]})
    return appearance
