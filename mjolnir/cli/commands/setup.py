"""Preparing this machine."""

import sys

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.commands.doctor import examine
from mjolnir.cli.output import say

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
@click.option(
    "--platform",
    type=click.Choice(list(_INSTALL_TOOLS)),
    default="macos" if sys.platform == "darwin" else "linux",
    show_default=True,
)
def instructions(platform: str) -> None:
    """Print the steps that prepare a new machine."""
    say(_INSTRUCTIONS.format(install=_INSTALL_TOOLS[platform]))
