"""Installation tokens of the configured GitHub App. Its key never leaves this machine."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread
from mjolnir.config.features import GitHub, GitHubApp, Permissions
from mjolnir.forges.api import Api, ApiToken, Denied
from mjolnir.forges.secrets import as_token, read_secret
from mjolnir.github.repositories import GitHubRepository
from mjolnir.model.errors import Conflict

_RENEW_SECONDS = 600
# GitHub refuses an assertion from the future, or one that is good for over ten minutes.
_DRIFT_SECONDS = 60
_ASSERTION_SECONDS = 540


class AppTokens:
    """A token is kept in memory, and used again until it has under ten minutes left."""

    def __init__(self, clock: IReactorTime, in_thread: InThread, api: Api) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._api = api
        self._minting = defaultdict[str, DeferredLock](DeferredLock)
        self._kept: dict[str, tuple[ApiToken, float]] = {}

    async def token(
        self,
        config: GitHub,
        owner: str,
        repositories: Sequence[GitHubRepository],
        permissions: Permissions | None,
    ) -> ApiToken:
        """With no repositories, it is for the whole installation."""
        if (app := config.app) is None:
            raise Conflict("no GitHub App is configured; add [github.app] to config.toml")
        base, scope = config.watch.api_base, dict[str, object]()
        if repositories:
            scope["repositories"] = sorted({each.name for each in repositories})
        if permissions is not None:
            # An empty table must not be taken for all that the App may do.
            scope["permissions"] = dict(permissions) or {"metadata": "read"}
        key = repr((base, app, owner, scope))
        async with self._minting[owner]:
            soon = self._clock.seconds() + _RENEW_SECONDS
            self._kept = {name: kept for name, kept in self._kept.items() if kept[1] >= soon}
            if (kept := self._kept.get(key)) is None:
                kept = await self._mint(base, app, owner, repositories, scope)
                self._kept[key] = kept
            return kept[0]

    def forget(self, token: ApiToken) -> None:
        """For one that GitHub has refused."""
        self._kept = {name: kept for name, kept in self._kept.items() if kept[0] != token}

    async def _mint(
        self,
        base: str,
        app: GitHubApp,
        owner: str,
        wanted: Sequence[GitHubRepository],
        scope: object,
    ) -> tuple[ApiToken, float]:
        assertion = await self._in_thread(_assertion, app, int(self._clock.seconds()))
        listed = {name.lower(): number for name, number in app.installations.items()}
        number = listed.get(owner) or await self._discover(base, assertion, owner, wanted)
        path = f"/app/installations/{number}/access_tokens"

        def parse(made: Any) -> tuple[ApiToken, float]:
            token = as_token(made["token"], "GitHub's answer", f"the App's installation on {owner}")
            return token, datetime.fromisoformat(made["expires_at"]).timestamp()

        return (await self._api.ask(base, path, assertion, body=scope)).read(parse)

    async def _discover(
        self, base: str, assertion: ApiToken, owner: str, wanted: Sequence[GitHubRepository]
    ) -> int:
        for place in [f"repos/{wanted[0]}"] if wanted else [f"orgs/{owner}", f"users/{owner}"]:
            try:
                found = await self._api.ask(base, f"/{place}/installation", assertion)
                return found.read(lambda installation: int(installation["id"]))
            except Denied as refusal:
                if refusal.status != 404:
                    raise
        raise Conflict(f"the GitHub App is not installed on {wanted[0] if wanted else owner}")


def _assertion(app: GitHubApp, now: int) -> ApiToken:
    """The JSON Web Token with which the App names itself. Blocks."""
    import jwt

    key = read_secret(app.private_key_path, "github.app.private_key_path")
    claims = {"iat": now - _DRIFT_SECONDS, "exp": now + _ASSERTION_SECONDS, "iss": str(app.app_id)}
    try:
        return ApiToken(jwt.encode(claims, key, "RS256"), "the App")
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise Conflict(
            f"{app.private_key_path} is not an RSA private key in PEM form, with no passphrase"
        ) from None
