"""The `mj` command. Only the module of the command that was typed is imported."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from keyword import iskeyword
from typing import TYPE_CHECKING, Any

import click

from mjolnir import __version__
from mjolnir.cli.app import App, add_global_options
from mjolnir.cli.display.output import Failure
from mjolnir.cli.display.refusals import as_typed
from mjolnir.client.errors import ClientError

if TYPE_CHECKING:
    from mjolnir.cli.commands.dashboard import RunDashboard

INTERRUPTED = 130

# Under each heading of the help, a command and its module in `mjolnir.cli.commands`.
# Its function there has its name, with `_` for `-`, and with `_` after a keyword.
SECTIONS = {
    "An ordinary day": {
        "run": "run",
        "ps": "ps",
        "attach": "run",
        "respond": "questions",
        "interrupt-turn": "turns",
        "diff": "work",
        "apply": "apply",
        "sessions": "sessions",
        "suspend": "lifecycle",
        "resume": "lifecycle",
        "destroy": "destruction",
        "open": "browsers",
    },
    "Open the dashboard": {"go": "dashboard", "simple": "dashboard", "ui": "ui"},
    "Script a session": {
        "new": "sessions",
        "race": "race",
        "prompt": "turns",
        "wait": "turns",
        "message": "messages",
        "event": "messages",
        "queue": "queue",
        "clear-queue": "queue",
        "unsent": "unsent",
        "elicitations": "questions",
        "approvals": "approvals",
        "set-config": "settings",
        "stop-task": "background_tasks",
        "put-file": "files",
        "review": "review",
        "run-script": "projects",
    },
    "Merge the work, and queue more": {
        "task": "tasks",
        "sync": "landing",
        "land": "landing",
        "landings": "landing",
        "pr": "pull_requests",
        "prs": "pull_requests",
    },
    "Keep, move or end a session": {
        "rename": "sessions",
        "checkpoint": "lifecycle",
        "restart": "lifecycle",
        "rewind": "history",
        "fork": "lifecycle",
        "import": "adoption",
        "handoff": "adoption",
        "move": "moves",
        "move-sources": "moves",
        "upgrade-container": "targets",
        "forget": "destruction",
        "recover": "recover",
    },
    "Look at the work": {
        "search": "search",
        "log": "history",
        "bisect": "history",
        "transcript": "transcript",
        "export": "work",
        "fetch": "files",
        "memory": "files",
        "shell": "shell",
        "ports": "ports",
        "events": "transcript",
        "usage": "usage",
        "cost": "cost",
        "quota": "quota",
        "budget": "budget",
        "workspaces": "workspaces",
        "options": "workspaces",
        "models": "settings",
    },
    "Serve an editor or an agent": {"acp": "servers", "mcp": "servers"},
    "Set up": {
        "setup": "setup",
        "login": "setup",
        "init": "projects",
        "trust": "projects",
        "permissions": "permissions",
        "hook-post": "permissions",
        "hub": "hub",
        "notify": "setup",
        "doctor": "doctor",
        "diagnose": "doctor",
        "hosts": "targets",
        "image": "image",
        "daemon": "daemon",
        "service": "service",
        "backup": "backups",
        "restore": "backups",
        "api-info": "credentials",
        "github-token": "credentials",
        "phone": "browsers",
        "browsers": "browsers",
        "completion": "setup",
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in MODULES and cmd_name not in self.commands:
            module = import_module(f"mjolnir.cli.commands.{MODULES[cmd_name]}")
            command = getattr(module, cmd_name.replace("-", "_") + "_" * iskeyword(cmd_name))
            self.add_command(add_global_options(command), cmd_name)
        return self.commands.get(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            refuse_repeats(ctx, self, args)
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in MODULES and not name.startswith("-") and not ctx.resilient_parsing:
            ctx.fail(_no_such_command(name))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from textwrap import wrap

        (heading, usual), *others = SECTIONS.items()
        commands = {name: self.get_command(ctx, name) for name in usual}
        with formatter.section(heading):
            formatter.write_dl(
                [(name, each.get_short_help_str(70)) for name, each in commands.items() if each]
            )
        for heading, names in others:
            with formatter.section(heading):
                indent = " " * formatter.current_indent
                lines = wrap(
                    ", ".join(names), formatter.width - len(indent), break_on_hyphens=False
                )
                formatter.write("".join(f"{indent}{line}\n" for line in lines))
        formatter.write_paragraph()
        formatter.write_text("`mj COMMAND --help` explains each.")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly.
        except (ClientError, OSError) as error:
            raise Failure(
                as_typed(str(error), self.commands.get(ctx.invoked_subcommand or ""))
            ) from None


def _no_such_command(name: str) -> str:
    if " " in name:
        return 'That is not a command. To give an agent a task: mj run "TASK"'
    from difflib import get_close_matches

    hints = [f" Did you mean {near!r}?" for near in get_close_matches(name, MODULES, 1)]
    return f"No such command {name!r}.{''.join(hints)}"


@add_global_options
@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    invoke_without_command=True,
)
@click.version_option(__version__, message="mj %(version)s")
@click.pass_context
def mj(ctx: click.Context) -> None:
    """Run coding agents as sessions that outlive your terminal.

    Start in any repository with: mj run "TASK"

    Name a session by the start of its id or by words of its title. If you name none, a command
    takes this repository's latest. With no command, this opens the dashboard.
    """
    if ctx.invoked_subcommand is None:
        from mjolnir.cli.commands.dashboard import Opening, has_terminal, open_dashboard

        if not has_terminal():
            raise click.exceptions.NoArgsIsHelpError(ctx)
        open_dashboard(App(ctx), Opening(os.getcwd()))


def main(run_dashboard: "RunDashboard") -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An agent writes characters that the user's locale may lack.
        sys.stdout.reconfigure(errors="replace")
    mj(prog_name="mj", obj=run_dashboard)


def refuse_repeats(ctx: click.Context, command: click.Command, args: list[str]) -> None:
    """Refuses an option that is given twice, of which click would keep only the last.

    A global option may stand before and after a command's name, so every level counts.
    """
    seen = set()
    for option in _options_given(ctx, command, args):
        is_switch = option.is_bool_flag and not option.secondary_opts
        if option.multiple or option.count or is_switch:
            continue
        if option.name in seen:
            ctx.fail(f"{max(option.opts, key=len)} was given more than once, and takes one value.")
        seen.add(option.name)


def _options_given(
    ctx: click.Context, command: click.Command, args: list[str]
) -> Iterator[click.Option]:
    # Whatever else is wrong is reported when the command itself is parsed.
    with suppress(click.UsageError):
        own = click.Context(command, parent=ctx, **command.context_settings)
        _, rest, given = command.make_parser(own).parse_args(list(args))
        yield from (each for each in given if isinstance(each, click.Option))
        below = isinstance(command, click.Group) and rest and command.get_command(own, rest[0])
        if below:
            yield from _options_given(own, below, rest[1:])
