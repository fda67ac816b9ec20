"""Telling the user of work that a session has lost, and of prompts that it did not send."""

from mjolnir.cli.app import App
from mjolnir.cli.output import counted, warn
from mjolnir.client.shapes import SessionView


def warn_of_losses(app: App, session: SessionView, said: str | None = None) -> None:
    """`said` is a message that the command prints anyway."""
    if (loss := session.lost_work) and loss != said:
        warn(f"Note that {loss}.")
    warn_of_unsent(app, session)


def warn_of_unsent(app: App, session: SessionView) -> None:
    if unsent := session.unsent_prompts:
        look = app.command_line("unsent", session.id)
        warn(f"{counted(unsent, 'prompt')} did not reach the agent. To see the text: {look}")
