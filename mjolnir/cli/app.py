"""`App`, which gives every command its instance and daemon, and resolves typed names."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from shlex import quote
from typing import TYPE_CHECKING, Concatenate, ParamSpec

import click

from mjolnir.cli.display.output import Failure, note, one_line, warn
from mjolnir.cli.sessions.naming import named
from mjolnir.client.api import Client, route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.reconnect import PATIENCE_SECONDS, Reconnecting
from mjolnir.client.shapes import (
    Fleet,
    FleetMember,
    SessionChanges,
    SessionList,
    SessionView,
    WorkspaceList,
    WorkspaceReply,
    WorkspaceRequest,
    WorkspaceView,
)
from mjolnir.locations import Locations

if TYPE_CHECKING:
    from mjolnir.client.remote import RemoteClient

P = ParamSpec("P")

# The daemon resolves a prefix of this length by itself.
SHORT_ID = 8
DEFAULT_WORKSPACE = "default"

_LONGEST_TOKEN = 4096


class App:
    def __init__(self, ctx: click.Context) -> None:
        self.workspace_name: str | None = ctx.meta.get("mj.workspace")
        self._instance: str | None = ctx.meta.get("mj.instance")
        # Naming an instance is asking for a daemon here, whatever the environment says.
        usual_url = None if self._instance else os.environ.get("MJ_URL") or None
        self._url: str | None = ctx.meta.get("mj.url", usual_url)
        self._token_file: str | None = ctx.meta.get("mj.token_file")
        if self._url is not None and self._instance:
            raise click.UsageError("Give --url or --instance, not both.")
        if self._url is None and self._token_file:
            raise click.UsageError("--token-file goes with --url.")
        try:
            self._locations = Locations.find(os.environ, self._instance)
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        if self._instance and os.environ.get("MJ_DATA_DIR") and not ctx.resilient_parsing:
            warn(f"MJ_DATA_DIR outranks --instance: the daemon is in {self._locations.data_dir}.")

    @property
    def locations(self) -> Locations:
        """No command that needs them can do its job for a remote daemon."""
        if self._url is not None:
            raise click.UsageError(
                "This works only on the daemon's machine, without --url or MJ_URL."
            )
        return self._locations

    @cached_property
    def remote(self) -> "RemoteClient | None":
        if self._url is None:
            return None
        from mjolnir.client.remote import RemoteClient

        try:
            return RemoteClient(self._url, self._token())
        except ValueError as error:
            raise click.UsageError(f"--url cannot be used: {error}.") from None

    @cached_property
    def client(self) -> Client:
        """Starts this machine's daemon if there is none."""
        return (
            self.remote or self.session_client or Client(self.locations.socket, self._start_daemon)
        )

    @cached_property
    def passive_client(self) -> Client:
        """Starts nothing."""
        return self.remote or self.session_client or Client(self.locations.socket)

    @cached_property
    def session_client(self) -> Client | None:
        """Inside a session, where the daemon's own socket is hidden."""
        credential = self._locations.session_credential(os.environ)
        return Client(self._locations.session_socket, None, credential) if credential else None

    @cached_property
    def reconnecting(self) -> Reconnecting:
        return self.new_reconnecting()

    def new_reconnecting(self, make_room: Callable[[], None] = lambda: None) -> Reconnecting:
        """One for another thread. `make_room` is called before an outage is reported."""

        def report(error: ClientError) -> None:
            make_room()
            note(f"Reconnecting for up to {PATIENCE_SECONDS:.0f} seconds: {error}")

        return Reconnecting(self.client, report)

    def command_line(self, command: str, session: str | None = None) -> str:
        """What the user would type to reach this instance."""
        options = {"-i": self._instance, "--url": self._url, "--token-file": self._token_file}
        where = "".join(f" {name} {quote(value)}" for name, value in options.items() if value)
        return f"mj{where} {command}" + (f" {session[:SHORT_ID]}" if session else "")

    def workspace_id(self, given: str | None = None) -> str | None:
        """The id of the workspace named by `--workspace`, or `given`, from `--workspace-id`."""
        if self.workspace_name is None:
            return given
        workspaces = self.workspaces()
        wanted = self.workspace_name.strip().casefold()
        found = [each.id for each in workspaces if each.name.casefold() == wanted]
        if not found:
            names = ", ".join(each.name for each in workspaces) or "none"
            raise Failure(
                f"no workspace is called {self.workspace_name!r} (there are: {names}); "
                f"`{self.command_line('workspaces create NAME')}` makes one"
            )
        if given not in (None, found[0]):
            raise click.UsageError("--workspace and --workspace-id name different workspaces.")
        return found[0]

    def home_workspace_id(self) -> str:
        """The named workspace, else the only one, else the default. It is made if need be."""
        if self.workspace_name is None:
            existing = self.workspaces()
            if len(existing) == 1:
                return existing[0].id
        name = DEFAULT_WORKSPACE if self.workspace_name is None else self.workspace_name
        return self.client.post(
            "/workspaces", WorkspaceRequest(name=name), WorkspaceReply
        ).workspace.id

    def workspaces(self) -> Sequence[WorkspaceView]:
        return self.client.get("/workspaces", WorkspaceList).workspaces

    def session(self, name: str) -> SessionView:
        return self.client.get(self.session_route(name), SessionView)

    def sessions(self) -> Sequence[SessionView]:
        """Those of the named workspace, or all."""
        path = route("sessions", workspace_id=self.workspace_id())
        return self.client.get(path, SessionList).sessions

    def fleet(self) -> list[FleetMember]:
        """The live sessions of the named workspace, or all, whoever started them."""
        wanted, rows = self.workspace_id(), self.client.get("/fleet", Fleet).sessions
        return [row for row in rows if wanted in (None, row.workspace_id)]

    def session_id(self, name: str) -> str:
        """An id that the daemon accepts, from the start of one or a whole title.

        A long prefix costs no request.
        """
        name = name.strip()
        if not name:
            raise click.UsageError("The session's name is empty.")
        if is_id(name) and self.workspace_name is None:
            return name.lower()
        if not (found := named(self.sessions(), name)):
            where = f" in the workspace {self.workspace_name!r}" if self.workspace_name else ""
            listing = self.command_line("sessions")
            raise Refused(404, f"no session{where} is called {name!r}; `{listing}` lists them")
        if len(found) > 1:
            raise several(f"{name!r} names {len(found)} sessions", found)
        return found[0].id

    def session_route(self, name: str, *below: str, **query: object) -> str:
        return route("sessions", self.session_id(name), *below, **query)

    def mark_seen(self, session: str) -> None:
        """Takes finished work off `mj ps`. An agent that reads its own is no person."""
        if not self.session_client:
            self.client.request("PATCH", route("sessions", session), SessionChanges(seen=True))

    def _token(self) -> str:
        if path := self._token_file or os.environ.get("MJ_TOKEN_FILE"):
            with open(path, encoding="utf-8-sig") as file:
                return file.read(_LONGEST_TOKEN)
        if token := os.environ.get("MJ_TOKEN"):
            return token
        raise ValueError("it needs that daemon's API token, from --token-file or MJ_TOKEN")

    def _start_daemon(self) -> None:
        from mjolnir.client.launcher import Launcher

        note("Starting the Mjolnir daemon...")
        Launcher(self.locations, os.environ).start()


def is_id(word: str) -> bool:
    """Whether it is enough of a session's id for the daemon."""
    return len(word) >= SHORT_ID and not word.strip("0123456789abcdefABCDEF")


def several(problem: str, sessions: Sequence[SessionView]) -> Failure:
    lines = (f"\n  {each.id[:SHORT_ID]}  {one_line(each.title)}" for each in sessions)
    return Failure(f"{problem}:{''.join(lines)}")


def current_app() -> App:
    ctx = click.get_current_context()
    if "mj.app" not in ctx.meta:
        ctx.meta["mj.app"] = App(ctx)
    app: App = ctx.meta["mj.app"]
    return app


def pass_app(command: Callable[Concatenate[App, P], None]) -> Callable[P, None]:
    @wraps(command)
    def with_app(*args: P.args, **kwargs: P.kwargs) -> None:
        command(current_app(), *args, **kwargs)

    return with_app


def add_global_options(command: click.Command) -> click.Command:
    """Lets them stand before or after any command's name."""
    taken = {name for parameter in command.params for name in parameter.opts}
    for names, metavar, text in (
        (["-i", "--instance"], "NAME", "Use this instance, with its own daemon and data."),
        (["--workspace"], "NAME", "Keep to this workspace."),
        (["--url"], "URL", "Use the daemon at this address."),
        (["--token-file"], "FILE", "With --url, a copy of that daemon's api-token."),
    ):
        if taken.isdisjoint(names):
            command.params.append(
                click.Option(
                    names, metavar=metavar, help=text, expose_value=False, callback=_remember
                )
            )
    if isinstance(command, click.Group):
        for each in command.commands.values():
            add_global_options(each)
    return command


def _remember(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        ctx.meta[f"mj.{option.name}"] = value
