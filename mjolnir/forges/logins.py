"""Finding which forge a repository is on, and the login for it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from attrs import field, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.config import Config, ConfigError
from mjolnir.config.features import GitHub
from mjolnir.config.forges import ForgeKind, ForgeSettings
from mjolnir.forges.addresses import RepositoryAddress, address_of
from mjolnir.forges.api import Api, ApiToken
from mjolnir.forges.forge import Forge
from mjolnir.forges.gitea import GiteaForge
from mjolnir.forges.github import GitHubForge
from mjolnir.forges.gitlab import GitLabForge
from mjolnir.forges.rest import RepositoryApi, segment
from mjolnir.forges.secrets import as_token
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.protocol.checkouts import GitLogin
from mjolnir.sessions.configuration import Configuration
from mjolnir.targets.machine import Machine, run

# Each speaks Git's credential protocol.
_HELPERS: dict[ForgeKind, tuple[str, ...]] = {
    "github": ("gh", "auth", "git-credential", "get"),
    "gitea": ("tea", "login", "helper", "get"),
    "gitlab": ("glab", "auth", "git-credential", "get"),
}
_HELPER_SECONDS = 10
_KEPT_SECONDS = 300


def for_helpers(environ: Mapping[str, str]) -> dict[str, str]:
    """Given a token in a variable, gh and glab would offer it for any host at all."""
    kept = {name: value for name, value in environ.items() if not name.endswith("_TOKEN")}
    return kept | {"GLAB_SEND_TELEMETRY": "false", "GLAB_CHECK_UPDATE": "false"}


class GitHubLogin(Protocol):
    """The token that the section `[github]` provides."""

    async def for_repository(self, config: GitHub, name: str) -> ApiToken | None: ...

    def forget(self, token: ApiToken) -> None: ...


class _Login(NamedTuple):
    kind: ForgeKind
    url: str
    name: str
    token: ApiToken


@frozen
class ForgeRepository:
    """`name` is as in `acme/web`."""

    forge: Forge
    forge_url: str
    name: str
    _token: Callable[[], Awaitable[ApiToken]] = field(repr=False)

    @property
    def url(self) -> str:
        return f"{self.forge_url}/{self.name}"

    async def git_login(self) -> GitLogin:
        # Git's other helpers are left out, since one might store the token.
        origin = "://".join(urlsplit(self.forge_url)[:2])
        return GitLogin(url=origin, token=(await self._token()).secret, exclusive=True)


class Forges:
    """A token goes only to the host that the person configured it for, or logged in to."""

    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        api: Api,
        machine: Machine,
        github: GitHubLogin,
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._api = api
        self._machine = machine
        self._github = github
        self._helped: dict[tuple[ForgeKind, str], tuple[str, ApiToken, float]] = {}

    async def repository(self, *remotes: str) -> ForgeRepository:
        """At the first of these URLs for which there is a login."""
        addresses = list(filter(None, map(address_of, dict.fromkeys(remotes))))
        for address in addresses:
            if login := await self._login(address):
                token = partial(self._token, address)
                size = "limit" if login.kind == "gitea" else "per_page"
                api = RepositoryApi(self._api, self._api_url(login), token, self._forget, size)
                return ForgeRepository(_forge(login, api), login.url, login.name, token)
        if addresses:
            raise _no_login(addresses[-1])
        raise Conflict("this project has no remote on GitHub, Gitea, Forgejo or GitLab")

    async def _token(self, address: RepositoryAddress) -> ApiToken:
        if (login := await self._login(address)) is None:
            raise _no_login(address)
        return login.token

    def _forget(self, token: ApiToken) -> None:
        self._github.forget(token)
        self._helped.clear()

    async def _login(self, address: RepositoryAddress) -> _Login | None:
        config = await self._configuration.latest_usable()
        for each in config.forges.values():
            if name := address.below(each.url):
                return await self._configured(config, each, name)
        url = f"https://{config.github.web_host}"
        if name := address.below(url):
            token = await self._github.for_repository(config.github, name)
            return _Login("github", url, name, token) if token else None
        return await self._from_helpers(list(_HELPERS), address.host, address.path)

    async def _configured(self, config: Config, forge: ForgeSettings, name: str) -> _Login | None:
        kind: ForgeKind = "gitea" if forge.kind == "forgejo" else forge.kind
        if not forge.token:
            found = await self._from_helpers([kind], urlsplit(forge.url).netloc, name)
            return found and found._replace(url=forge.url)
        source = f"[forges] for {forge.url}"
        try:
            text = config.values_of({"token": forge.token})["token"]
        except ConfigError as error:
            raise Conflict(f"{source}: {error}") from None
        return _Login(kind, forge.url, name, as_token(text, source))

    async def _from_helpers(
        self, kinds: Sequence[ForgeKind], host: str, name: str
    ) -> _Login | None:
        for kind in sorted(kinds, key=lambda each: (each, host) not in self._helped):
            known = self._helped.get((kind, host))
            if known is None or known[2] <= self._clock.seconds():
                known = await self._ask(kind, host)
            if known:
                self._helped[kind, host] = known
                return _Login(kind, known[0], name, known[1])
        return None

    async def _ask(self, kind: ForgeKind, host: str) -> tuple[str, ApiToken, float] | None:
        """None if the program is not installed, or has no login there."""
        argv, question = _HELPERS[kind], f"protocol=https\nhost={host}\n\n".encode()
        try:
            answer = await within(_HELPER_SECONDS, self._clock, run(self._machine, argv, question))
            said = dict(line.partition("=")[::2] for line in answer.checked("ask").splitlines())
            token = as_token(said.get("password", ""), f"{argv[0]}'s login to {host}")
        except (Refusal, TimeoutError):
            return None
        scheme = "http" if said.get("protocol") == "http" else "https"
        return f"{scheme}://{host}", token, self._clock.seconds() + _KEPT_SECONDS

    def _api_url(self, login: _Login) -> str:
        if login.kind == "gitlab":
            return f"{login.url}/api/v4/projects/{segment(login.name)}"
        if login.kind == "gitea":
            return f"{login.url}/api/v1/repos/{login.name}"
        github, host = self._configuration.last_good.github, urlsplit(login.url).netloc
        if host == github.web_host:
            return f"{github.watch.api_base}/repos/{login.name}"
        is_cloud = host == "github.com" or host.endswith(".ghe.com")
        return f"{f'https://api.{host}' if is_cloud else f'{login.url}/api/v3'}/repos/{login.name}"


def _forge(login: _Login, api: RepositoryApi) -> Forge:
    if login.kind == "github":
        return GitHubForge(api, login.name.partition("/")[0])
    return GiteaForge(api) if login.kind == "gitea" else GitLabForge(api)


def _no_login(address: RepositoryAddress) -> Conflict:
    return Conflict(
        f"there is no login for {address.host}. Log in with gh, tea or glab, or give its token "
        "under [forges] in config.toml"
    )
