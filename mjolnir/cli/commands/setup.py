"""`mj setup`, `login`, `completion` and `notify`, which prepare this machine."""

import sys
from typing import BinaryIO

import click
from click.shell_completion import get_completion_class

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.commands.doctor import examine
from mjolnir.cli.display.output import Failure, print_json, print_table, say
from mjolnir.cli.options.shared import complete_profile, json_option
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Deliveries

_INSTALL_TOOLS = {
    "linux": "sudo apt install git nodejs npm    # or your distribution's equivalent",
    "macos": "brew install git node",
}
_INSTRUCTIONS = """\
1. Install Git, and Node.js 20 or newer, which most agents need:
     {install}
2. Install an agent, for example one of:
     npm install --global @anthropic-ai/claude-code
     npm install --global @openai/codex
3. Write a profile for each agent that is found, and sign in:
     mj setup
     mj login
4. Check the result:
     mj doctor --smoke
5. In a repository:
     mj run "TASK"\
"""


@click.group(invoke_without_command=True)
@pass_app
def setup(app: App) -> None:
    """Find this machine's agents and write a profile for each."""
    if click.get_current_context().invoked_subcommand is None:
        from mjolnir.cli.machine.profiles import add_detected_profiles

        add_detected_profiles(app)
        say()
        examine(app)


@setup.command()
@click.argument("file", type=click.File("rb"))
@click.argument("agent_id", metavar="[ID]", required=False)
@pass_app
def agent(app: App, file: BinaryIO, agent_id: str | None) -> None:
    """Write a profile for an agent of the ACP registry.

    FILE is the registry's JSON or one agent's entry, or - for standard input.
    """
    from mjolnir.cli.machine.profiles import add_registry_profile

    add_registry_profile(app, getattr(file, "name", "-"), file.read(), agent_id)


@setup.command()
@click.option(
    "--platform",
    type=click.Choice(list(_INSTALL_TOOLS)),
    default="macos" if sys.platform == "darwin" else "linux",
    show_default=True,
)
def instructions(platform: str) -> None:
    """Print the steps that prepare a new machine."""
    say(_INSTRUCTIONS.format(install=_INSTALL_TOOLS[platform]))


@click.command()
@click.option(
    "--profile", metavar="ID", shell_complete=complete_profile, help="Needed if there are several."
)
@click.option(
    "--setup-token", is_flag=True, help="Make and store a long-lived token (Claude only)."
)
@pass_app
def login(app: App, profile: str | None, setup_token: bool) -> None:
    """Sign a profile in, with its agent's own login."""
    from mjolnir.cli.machine.accounts import sign_in, store_setup_token

    (store_setup_token if setup_token else sign_in)(app, profile)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a script that completes commands, sessions and profiles.

    \b
    bash, in ~/.bashrc:    eval "$(mj completion bash)"
    zsh, in ~/.zshrc:      eval "$(mj completion zsh)"
    fish, in config.fish:  mj completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(ctx.find_root().command, {}, "mj", "_MJ_COMPLETE").source())


@click.command()
@json_option
@pass_app
def notify(app: App, as_json: bool) -> None:
    """Send a test notification every way that is set up."""
    response = app.client.request("POST", "/notify/test")
    deliveries = read(response, Deliveries).deliveries
    if as_json:
        print_json(response)
    elif deliveries:
        print_table((each.channel, each.error or "sent") for each in deliveries)
    if not deliveries:
        raise Failure(
            "there is nowhere to send it: turn on notifications in the viewer, or give [notify] "
            f"webhooks or a command in {app.locations.config_file}"
        )
    if any(each.error is not None for each in deliveries):
        raise Failure("not every notification was sent")
