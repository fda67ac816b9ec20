"""Letting Git and gh reach GitHub. They ask the daemon at each use, so no token is kept."""

import shlex
from collections.abc import Sequence

from attrs import frozen
from twisted.logger import Logger

from mjolnir.config.features import GitHub
from mjolnir.github.repositories import Repository, checked_out, repository_at, web_host
from mjolnir.github.tokens import Tokens
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.extensions import Equipment, Extension, scripts_directory
from mjolnir.sessions.session import Session
from mjolnir.sessions.tools import NoArguments, Tool, ToolCall, ToolServer
from mjolnir.targets.site import Site
from mjolnir.worker.checkout.login import GitLogin
from mjolnir.worker.files import ON_PATH

_SERVER = "mj-github"
_HELPER = "git-credential-github"

# `printf` is built into the shell, so the token is in no command line.
_HELPER_SCRIPT = f"""#!/bin/sh
[ "$1" = get ] || exit 0
token=$("$MJ_TOOL" {_SERVER} token) || exit 1
printf 'username=x-access-token\\npassword=%s\\n' "$token"
"""
_GH_SCRIPT = f"""#!/bin/sh
set -f
IFS=:
for directory in $PATH; do
    if [ -x "$directory/gh" ] && ! [ "$directory/gh" -ef "$0" ]; then
        [ -n "$VARIABLE" ] || VARIABLE=$("$MJ_TOOL" {_SERVER} token) || exit 1
        export VARIABLE
        exec "$directory/gh" "$@"
    fi
done
echo "gh is not installed here" >&2
exit 127
"""

_log = Logger()


@frozen
class Credentials(Extension):
    _configuration: Configuration
    _tokens: Tokens

    def tool_servers(self, session: Session) -> Sequence[ToolServer]:
        if not _entitled(self._configuration.last_good.github, session):
            return ()
        return [ToolServer(_SERVER, [Tool("token", self._token)], for_agent=False)]

    async def equip(self, session: Session) -> Equipment:
        """It never asks GitHub, whose outage must not keep a worker from starting."""
        config = self._configuration.last_good.github
        if not (repositories := _entitled(config, session)):
            return Equipment()
        if not _is_dedicated(config):
            try:
                if await self._tokens.for_session(config, repositories) is None:
                    return Equipment()
            except Refusal as error:
                _log.warn("{id} has no GitHub token: {error}", id=session.id, error=str(error))
                return Equipment()
        return _equipment(session, web_host(config))

    async def git_login(self, remotes: Sequence[str]) -> GitLogin | None:
        config = self._configuration.last_good.github
        host = web_host(config)
        found = (repository_at(url, host) for url in remotes if url.startswith("https:"))
        if not (repositories := list(filter(None, found))):
            return None
        try:
            token = await self._tokens.for_daemon(config, repositories)
        except Refusal as error:
            _log.warn("Git has only its own access to GitHub: {error}", error=str(error))
            return None
        if token is None:
            return None
        return GitLogin(url=f"https://{host}", token=token.secret, exclusive=config.app is not None)

    async def _token(self, call: ToolCall, arguments: NoArguments) -> str:
        """Get a GitHub token for this session's repositories."""
        config = (await self._configuration.latest_usable()).github
        repositories = _entitled(config, call.session)
        if not repositories or not (token := await self._tokens.for_session(config, repositories)):
            raise Conflict("Mjolnir has no GitHub token for this session")
        return token.secret


def _is_dedicated(config: GitHub) -> bool:
    return config.app is not None or config.session_token_path is not None


def _entitled(config: GitHub, session: Session) -> list[Repository]:
    helper = session.record.helper
    if not config.session_credentials or (helper is not None and helper.read_only):
        return []
    repositories = list(checked_out(session.snapshot, web_host(config)))
    if repositories and not _is_dedicated(config):
        # On this machine an agent has the user's own login already.
        return [] if Site.from_json(session.environment.site).is_here else repositories
    return repositories


def _equipment(session: Session, host: str) -> Equipment:
    helper, name = f"credential.https://{host}.helper", host.partition(":")[0]
    # The empty one drops the user's own helpers, which would store the token.
    settings = [
        (helper, ""),
        (helper, "!" + shlex.quote(f"{scripts_directory(session)}/{_HELPER}")),
    ]
    if not Site.from_json(session.environment.site).is_bare:
        # A container has no SSH key.
        over_ssh = (f"git@{name}:", f"ssh://git@{name}/")
        settings += [(f"url.https://{host}/.insteadOf", each) for each in over_ssh]
    is_hosted = name == "github.com" or name.endswith(".ghe.com")
    gh = _GH_SCRIPT.replace("VARIABLE", "GH_TOKEN" if is_hosted else "GH_ENTERPRISE_TOKEN")
    return Equipment(
        environment={} if name == "github.com" else {"GH_HOST": host},
        git_config=settings,
        scripts={_HELPER: _HELPER_SCRIPT, f"{ON_PATH}/gh": gh},
    )
