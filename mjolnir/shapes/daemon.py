"""The daemon's status, its browsers, its test notifications and its GitHub tokens."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.errors import Invalid


@frozen
class TailnetStatus:
    """`problem` is why it is not serving or, if it is, why its certificate was not renewed."""

    state: Literal["checking", "serving", "unavailable", "off"]
    url: str | None = None
    problem: str | None = None


@frozen
class MonitorStatus:
    """`url` or `socket` is absent if it could not be opened, and `problems` says why."""

    problems: tuple[str, ...]
    url: str | None = None
    socket: str | None = None


@frozen
class ViewerStatus:
    state: Literal["serving", "disabled", "failed"]
    url: str | None = None
    problem: str | None = None


@frozen
class Problem:
    """Something that is wrong now: the disk, a part of the daemon, or one session."""

    kind: Literal["disk", "part", "session"]
    message: str
    session_id: str | None = None


@frozen
class DaemonStatus:
    pid: int
    version: str
    started_at: str
    instance: str | None
    clients: int
    sessions: int
    config_file: str
    data_directory: str
    token_file: str
    viewer: ViewerStatus
    tailnet: TailnetStatus
    monitor: MonitorStatus
    warnings: tuple[str, ...]
    problems: tuple[Problem, ...]


@frozen
class Invitation:
    """`remote` is whether another device can reach `url`. `link` signs in with no code."""

    url: str
    remote: bool
    code: str
    locked_secs: int
    link: str


@frozen
class Ticket:
    """`path` is `link` without its address, for a caller that reaches the daemon by another."""

    link: str
    path: str
    expires_in_secs: int


@frozen
class BrowserView:
    id: str
    user_agent: str
    address: str
    signed_in_at: str
    expires_at: str


@frozen
class BrowserList:
    browsers: tuple[BrowserView, ...]


@frozen
class Delivery:
    """`error` is absent if the other end took it."""

    channel: str
    error: str | None = None


@frozen
class Deliveries:
    deliveries: list[Delivery]


_MOST_REPOSITORIES = 500


@frozen
class TokenQuery:
    owner: str | None = None
    repo: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if (self.owner is None) == (not self.repo):
            raise Invalid("give either `owner` or `repo`, which may be repeated")
        if len(self.repo) > _MOST_REPOSITORIES:
            raise Invalid(f"a token can be limited to at most {_MOST_REPOSITORIES} repositories")


@frozen
class GitHubToken:
    token: str = field(repr=False)
