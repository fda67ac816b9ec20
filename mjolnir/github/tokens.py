"""Which token serves which purpose."""

from collections.abc import Mapping, Sequence

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread, within
from mjolnir.config.features import GitHub
from mjolnir.forges.api import ApiToken
from mjolnir.forges.secrets import as_token, read_secret
from mjolnir.github.app import AppTokens
from mjolnir.github.repositories import GitHubRepository, of_one_owner
from mjolnir.model.errors import Refusal
from mjolnir.targets.machine import Machine, run

_GH_SECONDS = 10
_GH_KEPT_SECONDS = 300


def token_variables(host: str) -> tuple[str, str]:
    """Those that gh reads for a host, best first."""
    if host == "github.com" or host.endswith(".ghe.com"):
        return "GH_TOKEN", "GITHUB_TOKEN"
    return "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"


class GitHubTokens:
    def __init__(
        self,
        clock: IReactorTime,
        in_thread: InThread,
        machine: Machine,
        environ: Mapping[str, str],
        app: AppTokens,
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._machine = machine
        self._environ = environ
        self._app = app
        self._from_gh: dict[str, tuple[ApiToken | None, float]] = {}

    async def for_daemon(
        self, config: GitHub, repositories: Sequence[GitHubRepository]
    ) -> ApiToken | None:
        """It stays on this machine."""
        if config.app is None:
            return await self._personal(config)
        wanted = of_one_owner(repositories)
        return await self._app.token(config, wanted[0].owner, wanted, None)

    async def for_repository(self, config: GitHub, name: str) -> ApiToken | None:
        return await self.for_daemon(config, [GitHubRepository.named(name)])

    async def for_session(
        self, config: GitHub, repositories: Sequence[GitHubRepository]
    ) -> ApiToken | None:
        if (path := config.session_token_path) is not None:
            text = await self._in_thread(read_secret, path, "github.session_token_path")
            return as_token(text, path)
        if config.app is None:
            return await self._personal(config)
        wanted = of_one_owner(repositories)
        return await self._app.token(
            config, wanted[0].owner, wanted, config.app.session_permissions
        )

    def forget(self, token: ApiToken) -> None:
        """For one that GitHub has refused."""
        self._app.forget(token)
        self._from_gh.clear()

    async def _personal(self, config: GitHub) -> ApiToken | None:
        host = config.web_host
        for name in token_variables(host):
            if text := self._environ.get(name, "").strip():
                return as_token(text, name)
        token, until = self._from_gh.get(host, (None, 0))
        if until <= self._clock.seconds():
            token = await self._ask_gh(host)
            self._from_gh[host] = token, self._clock.seconds() + _GH_KEPT_SECONDS
        return token

    async def _ask_gh(self, host: str) -> ApiToken | None:
        """None if it is not installed, or not signed in."""
        asking = run(self._machine, ["gh", "auth", "token", "--hostname", host])
        try:
            answer = await within(_GH_SECONDS, self._clock, asking)
            return as_token(answer.checked("ask gh"), "gh's login")
        except (Refusal, TimeoutError):
            return None
