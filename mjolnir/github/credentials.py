"""Letting Git and gh reach GitHub. They ask the daemon at each use, so no token is kept.

A session is lent only a token that was made for sessions. Otherwise the daemon is its broker.
"""

import shlex
from collections.abc import Sequence

from attrs import frozen
from twisted.logger import Logger

from mjolnir.config.features import GitHub
from mjolnir.forges.api import ApiToken
from mjolnir.github.broker import Broker, BrokeredRequest
from mjolnir.github.repositories import GitHubRepository, checked_out, repository_at
from mjolnir.github.tokens import GitHubTokens, token_variables
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import GitLogin
from mjolnir.sessions.agent_tools import NoArguments, Tool, ToolCall, ToolServer
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.extensions import Extension, LaunchExtras, scripts_directory
from mjolnir.sessions.session import Session
from mjolnir.system.worker_directory import GIT_PROGRAMS, ON_PATH
from mjolnir.targets.site import TargetSite

_SERVER = "mj-github"
_HELPER = "git-credential-github"

# `printf` is built into the shell, so the token is in no command line.
_HELPER_SCRIPT = f"""#!/bin/sh
[ "$1" = get ] || exit 0
token=$("$MJ_TOOL" {_SERVER} token) || exit 1
printf 'username=x-access-token\\npassword=%s\\n' "$token"
"""
_GH_SCRIPT = """#!/bin/sh
set -f
IFS=:
for directory in $PATH; do
    if [ -x "$directory/gh" ] && ! [ "$directory/gh" -ef "$0" ]; then
        [ -n "$VARIABLE" ] || WITHOUT_TOKEN
        export VARIABLE
        exec "$directory/gh" "$@"
    fi
done
echo "gh is not installed here" >&2
exit 127
"""

_BORROW = f'VARIABLE=$("$MJ_TOOL" {_SERVER} token) || exit 1'
_THROUGH_BROKER = f'exec "$MJ_TOOL" {_SERVER} --gh "$directory/gh" "$@"'

_log = Logger()


@frozen
class Credentials(Extension):
    _configuration: Configuration
    _tokens: GitHubTokens
    _broker: Broker

    def tool_servers(self, session: Session) -> Sequence[ToolServer]:
        if not _entitled(self._configuration.last_good.github, session):
            return ()
        tools = [Tool("token", self._token), Tool("request", self._request)]
        return [ToolServer(_SERVER, tools, for_agent=False)]

    async def launch_extras(self, session: Session) -> LaunchExtras:
        """It never asks GitHub, whose outage must not keep a worker from starting."""
        config = self._configuration.last_good.github
        if not (repositories := _entitled(config, session)):
            return LaunchExtras()
        if not _is_dedicated(config):
            try:
                if await self._tokens.for_session(config, repositories) is None:
                    return LaunchExtras()
            except Refusal as error:
                _log.warn("{id} has no GitHub token: {error}", id=session.id, error=str(error))
                return LaunchExtras()
        return _extras(config, session, repositories)

    async def git_login(self, remotes: Sequence[str]) -> GitLogin | None:
        config = self._configuration.last_good.github
        host = config.web_host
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
        if not _is_lent(config, call.session):
            raise Conflict(
                "Mjolnir lends this session no GitHub token, and makes the requests of its Git and "
                "gh for it. If they ask for one, the session needs `mj restart`"
            )
        return (await self._token_for(config, call.session)).secret

    async def _request(self, call: ToolCall, arguments: BrokeredRequest) -> Json:
        """Make a request to GitHub about this session's repositories."""
        config = (await self._configuration.latest_usable()).github
        token = await self._token_for(config, call.session)
        return await self._broker.forward(config, token, _entitled(config, call.session), arguments)

    async def _token_for(self, config: GitHub, session: Session) -> ApiToken:
        repositories = _entitled(config, session)
        if not repositories or not (token := await self._tokens.for_session(config, repositories)):
            raise Conflict("Mjolnir has no GitHub token for this session")
        return token


def _is_lent(config: GitHub, session: Session) -> bool:
    is_sandbox = TargetSite.from_json(session.environment.site).target.kind == "sandbox"
    return _is_dedicated(config) and not is_sandbox


def _is_dedicated(config: GitHub) -> bool:
    return config.app is not None or config.session_token_path is not None


def _entitled(config: GitHub, session: Session) -> list[GitHubRepository]:
    helper = session.record.helper
    if not config.session_credentials or (helper is not None and helper.read_only):
        return []
    repositories = list(checked_out(session.snapshot, config.web_host))
    if repositories and not _is_dedicated(config):
        # On this machine an agent has the user's own login already.
        return [] if TargetSite.from_json(session.environment.site).is_here else repositories
    return repositories


def _extras(
    config: GitHub, session: Session, repositories: Sequence[GitHubRepository]
) -> LaunchExtras:
    host, settings = config.web_host, list[tuple[str, str]]()
    name = host.partition(":")[0]
    if _is_lent(config, session):
        helper = "!" + shlex.quote(f"{scripts_directory(session)}/{_HELPER}")
        # The empty one drops the user's own helpers, which would store the token.
        settings += [(f"credential.https://{host}.helper", each) for each in ("", helper)]
        scripts, without_token = {_HELPER: _HELPER_SCRIPT}, _BORROW
    else:
        urls = shlex.join(f"https://{host}/{each}" for each in repositories)
        script = f'#!/bin/sh\nexec "$MJ_TOOL" {_SERVER} --git {urls} -- "$1" "${{2:-$1}}"\n'
        scripts, without_token = {f"{GIT_PROGRAMS}/git-remote-https": script}, _THROUGH_BROKER
    if not TargetSite.from_json(session.environment.site).is_bare:
        # A container has no SSH key.
        over_ssh = (f"git@{name}:", f"ssh://git@{name}/")
        settings += [(f"url.https://{host}/.insteadOf", each) for each in over_ssh]
    gh = _GH_SCRIPT.replace("WITHOUT_TOKEN", without_token)
    return LaunchExtras(
        environment={} if name == "github.com" else {"GH_HOST": host},
        git_config=settings,
        scripts={**scripts, f"{ON_PATH}/gh": gh.replace("VARIABLE", token_variables(host)[0])},
    )
