"""Shell completion."""

import click
from click.shell_completion import get_completion_class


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
