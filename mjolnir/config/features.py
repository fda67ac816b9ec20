"""The sections of `config.toml` that each tune one feature."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import urlsplit

from attrs import Factory, evolve, field, fields, frozen

from mjolnir.config.environment import Setting
from mjolnir.config.problems import BadKey, ConfigError
from mjolnir.config.reader import ConfigReader, Table
from mjolnir.config.values import LocalPath, Name, Positive, at_least, not_empty

MAX_REVIEWERS = 3

Permissions = Mapping[str, Literal["read", "write"]]


@frozen
class Switch:
    enabled: bool = True
    """Whether this is on."""


@frozen
class ModelChoice:
    model: Name
    effort: Name | None = None


@frozen
class ReviewSettings:
    reviewers: tuple[ModelChoice, ...] = ()
    """Up to three models, each written `{ model = "NAME", effort = "high" }`."""

    def __attrs_post_init__(self) -> None:
        if len(self.reviewers) > MAX_REVIEWERS:
            raise BadKey("reviewers", f"can list at most {MAX_REVIEWERS}")


@frozen
class SubagentSettings:
    max_concurrent: Annotated[int, at_least(1, at_most=64)] = 6
    """How many sub-agents of one session may work at once, from 1 to 64."""
    straightforward: ModelChoice | None = None
    """The model for tasks whose method is clear."""
    subtle: ModelChoice | None = None
    """The model for tasks that take judgement."""
    oracle: ModelChoice | None = None
    """The model of the read-only advisor."""

    def __attrs_post_init__(self) -> None:
        if self.subtle and not self.straightforward:
            raise BadKey("straightforward", "is required with subtle")


@frozen
class GitHubApp:
    app_id: Positive
    """The App's id."""
    private_key_path: LocalPath
    """The App's key, in PEM form."""
    installations: Mapping[str, Positive] = field(factory=dict)
    """Installation ids by owner, as in `{ acme = 123 }`. By default GitHub is asked."""
    session_permissions: Permissions | None = None
    """Narrows sessions' tokens, as in `{ contents = "write", issues = "read" }`."""
    token_permissions: Permissions | None = None
    """Narrows the tokens of `mj github-token` in the same way."""


def _clamp_interval(seconds: int) -> int:
    return min(max(seconds, 10), 3600)


def _api_base(text: str) -> str:
    if not re.fullmatch(r"https://[A-Za-z0-9.-]+(:\d{1,5})?(/[\w./-]*)?", text, re.ASCII):
        raise ValueError("must be an https:// URL with no credentials, since tokens are sent to it")
    return text.rstrip("/")


@frozen
class GitHubWatch:
    enabled: bool = True
    """Whether the watcher runs. Turning `jev` off stops it too."""
    interval_seconds: Annotated[int, _clamp_interval] = 60
    """The time between polls, from 10 to 3600."""
    api_base: Annotated[str, _api_base] = "https://api.github.com"
    """Where every request goes. GitHub Enterprise Server's is `https://HOST/api/v3`."""


@frozen
class GitHub:
    session_credentials: bool = True
    """Whether sessions can reach their repositories on GitHub."""
    session_token_path: LocalPath | None = None
    """A file with a token to lend to sessions. It is read at each use."""
    app: GitHubApp | None = None
    watch: GitHubWatch = GitHubWatch()

    @property
    def web_host(self) -> str:
        """Where the repositories of its API are, with the port if there is one."""
        api = urlsplit(self.watch.api_base)
        host = api.netloc.lower()
        # Enterprise Server has its API below /api/v3, and the others on a host of its own.
        return host if api.path else host.removeprefix("api.")


@frozen
class SessionSettings:
    suspend_after_idle_seconds: Positive | None = None
    """Suspend a session that has been idle for this long."""


@frozen
class TaskSettings:
    concurrency: Positive | None = None
    """How many tasks run at once. By default it is one for each core and 2 GiB, from 1 to 8."""
    per_profile: Mapping[str, Positive] = Factory(dict)
    """A lower limit for each profile that is named, such as `{ claude = 2 }`."""
    per_target: Mapping[str, Positive] = Factory(dict)
    """The same for targets."""
    keep_awake: bool = True
    """Keep this machine from sleeping while a task, a landing or a turn on it runs."""


@frozen
class SessionWiki:
    archive_after_days: Positive | None = None
    """Destroy a session that has been suspended this long, if nothing would be lost."""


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
    """Where to post. Like a variable, it can come from a secret."""
    shape: Literal["json", "ntfy", "slack"] = "json"
    """The form of the request."""
    token: Setting = ""
    """A bearer token, which can also come from a secret."""

    def __attrs_post_init__(self) -> None:
        if isinstance(self.url, str) and not is_http_url(self.url):
            raise BadKey("url", "must be a URL that starts with https:// or http://")


@frozen
class Notify:
    mode: Literal["terminal", "off", "system"] = "terminal"
    """How the dashboard alerts you: by OSC 9, or by `notify-send` or `osascript`."""
    bell: bool = True
    """Whether the dashboard also rings the bell."""
    delay_seconds: Annotated[int, at_least(0)] = 2
    """How long a state must last before you are told."""
    title: bool = True
    """Whether the window's title counts the sessions that need you."""
    on: tuple[Occasion, ...] = ("waiting", "failed", "finished")
    """The events that the daemon tells you of."""
    webhooks: tuple[Webhook, ...] = ()
    command: Command = ()
    """A program and its arguments, run for each notice for at most 30 seconds."""
    push_hosts: tuple[Name, ...] = ()
    """Hosts of push services that may be private, or lack TLS."""
    push_contact: Contact = DEFAULT_CONTACT
    """Whom a push service may contact, as a `mailto:` or `https://` address."""


Theme = Literal[
    "dark", "light", "catppuccin-mocha", "dracula", "gruvbox", "nord", "solarized-light"
]


@frozen
class Appearance:
    theme: Theme = "dark"
    """The colours."""
    sessions_side: Literal["left", "right"] = "left"
    """The side that the list of sessions is on."""
    sidebar_size: Annotated[int, at_least(24, at_most=100)] = 42
    """That list's width in columns, from 24 to 100."""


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
