"""Extensions: the hooks by which a higher layer takes part in a session's lifecycle."""

import re
from collections.abc import Mapping, Sequence

from attrs import Factory, frozen
from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from mjolnir.config import Config, Profile
from mjolnir.model.errors import NotFound, Refusal
from mjolnir.model.options import OptionsRequest, SessionOptions
from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import GitLogin
from mjolnir.sessions.agent_tools import Tool, ToolCall, ToolServer
from mjolnir.sessions.session import Session
from mjolnir.system.worker_directory import BIN

_log = Logger()


@frozen
class LaunchExtras:
    """What an agent is given when its worker starts. Only `scripts` is written to the target."""

    # Goes before the first prompt of each conversation. The transcript does not show it.
    instructions: str | None = None
    environment: Mapping[str, str] = Factory(dict)
    # For the Git that the agent runs, and not for the user's or Mjolnir's own.
    git_config: Sequence[tuple[str, str]] = ()
    # Executable files, by their paths below `scripts_directory`. Those in `path/` are commands.
    scripts: Mapping[str, str] = Factory(dict)
    # Directories to make, whose contents Git ignores.
    scratch: Sequence[str] = ()
    # Directories outside its own that the agent may write to.
    roots: Sequence[str] = ()
    # For its worker, which takes them before it dispatches anything.
    commands: Sequence[Json] = ()


def included_in(git_directories: Sequence[str], file: str) -> list[tuple[str, str]]:
    """A `git_config` that gives a file of settings to these repositories and their worktrees."""
    # A key cannot hold `=` or a line break, and the others mean something in a glob.
    patterns = (re.sub(r"[=\n*\[\]\\]", "?", each) for each in git_directories)
    return [
        (f"includeIf.gitdir:{each}{below}.path", file)
        for each in patterns
        for below in ("", "/worktrees/")
    ]


@frozen
class Admission:
    options: SessionOptions
    notices: tuple[str, ...] = ()


def scripts_directory(session: Session) -> str:
    return f"{session.environment.worker_directory(session.id)}/{BIN}"


class Extension:
    """Override what is needed. Each method is called for helpers too, and again after a crash."""

    async def admit(
        self,
        config: Config,
        profile: Profile,
        options: SessionOptions,
        asked: OptionsRequest,
        is_new: bool,
    ) -> Admission:
        """Check and complete the options of a top-level session, on create and on move."""
        return Admission(options)

    def tool_servers(self, session: Session) -> Sequence[ToolServer]:
        """Asked as its worker starts, and again at each call, which only these can answer."""
        return ()

    async def launch_extras(self, session: Session) -> LaunchExtras:
        """A failure keeps the worker from starting."""
        return LaunchExtras()

    async def git_login(self, remotes: Sequence[str]) -> GitLogin | None:
        """For Mjolnir's own Git on the daemon's machine, as it clones these or pushes to them."""
        return None

    async def require_unused(self, session: Session) -> None:
        """Refuse a request to suspend, move or restart it, before anything is done."""

    async def suspending(self, session: Session) -> None:
        """On suspend and move, with the agent stopped and the checkout saved but still there.

        A failure leaves the session live. It is not called for a session that has no checkout.
        """

    async def destroying(self, session: Session) -> None:
        """Before anything is stopped or deleted. After a failure nothing is."""


class Extensions:
    """They are asked in the order in which they were added."""

    def __init__(self) -> None:
        self._all: list[Extension] = []

    def add(self, extension: Extension) -> None:
        self._all.append(extension)

    async def admit(
        self,
        config: Config,
        profile: Profile,
        options: SessionOptions,
        asked: OptionsRequest,
        is_new: bool,
    ) -> Admission:
        notices: list[str] = []
        for each in self._all:
            admitted = await each.admit(config, profile, options, asked, is_new)
            options = admitted.options
            notices += admitted.notices
        return Admission(options, tuple(notices))

    async def launch_extras(self, session: Session, launch: Json) -> Json:
        given = [await each.launch_extras(session) for each in self._all]
        variables = {name: value for each in given for name, value in each.environment.items()}
        return {
            **launch,
            "tool_servers": [server.offer() for server in self._servers(session)],
            "instructions": "\n\n".join(each.instructions for each in given if each.instructions),
            "environment": launch["environment"] | variables,
            "git_config": [setting for each in given for setting in each.git_config],
            "scripts": {name: text for each in given for name, text in each.scripts.items()},
            "commands": [command for each in given for command in each.commands],
            "scratch": [path for each in given for path in each.scratch],
            "extra_roots": launch["extra_roots"] + [path for each in given for path in each.roots],
        }

    async def git_login(self, remotes: Sequence[str]) -> GitLogin | None:
        logins = [await each.git_login(remotes) for each in self._all]
        return next(filter(None, logins), None)

    async def perform(self, session: Session, call: Json) -> Json:
        """The answer to a call that the session's worker has sent."""
        try:
            with session.calling():
                await session.until(lambda now: now.is_attached)
                tool = self._tool(session, call["server"], call["tool"])
                made = ToolCall(session, call["id"], call["ordinal"])
                return {"text": await tool.perform(made, call["arguments"]), "failed": False}
        except Refusal as refusal:
            return {"text": str(refusal), "failed": True}
        except CancelledError:
            raise
        except Exception as error:
            _log.failure("A tool of session {id} failed unexpectedly", id=session.id)
            return {"text": f"Mjolnir failed unexpectedly ({type(error).__name__})", "failed": True}

    async def require_unused(self, session: Session) -> None:
        for each in self._all:
            await each.require_unused(session)

    async def suspending(self, session: Session, operation: object = None) -> None:
        if session.snapshot.environment is not None:
            for each in self._all:
                await each.suspending(session)

    async def destroying(self, session: Session, operation: object = None) -> None:
        for each in self._all:
            await each.destroying(session)

    def _servers(self, session: Session) -> list[ToolServer]:
        return [server for each in self._all for server in each.tool_servers(session)]

    def _tool(self, session: Session, server: str, name: str) -> Tool:
        tools = (
            tool for each in self._servers(session) if each.name == server for tool in each.tools
        )
        if (tool := next((tool for tool in tools if tool.name == name), None)) is None:
            raise NotFound(f"this session has no tool {name[:80]!r} on {server[:80]!r}")
        return tool
