"""A wait's outcome in words, and warnings of lost work and unsent prompts."""

from mjolnir.cli.app import App
from mjolnir.cli.display.output import counted, duration, warn
from mjolnir.client.shapes import SessionView, WaitReply

_SUCCESSFUL = ("finished", "input_required")


def succeeded(result: WaitReply) -> bool:
    return result.outcome in _SUCCESSFUL


def measures(result: WaitReply) -> list[str]:
    """How long the turn took and how many tools it called, as far as that is known."""
    found = [duration(result.elapsed_ms)] if result.elapsed_ms is not None else []
    if result.tool_calls:
        found.append(counted(result.tool_calls, "tool call"))
    return found


def explanation(result: WaitReply) -> str:
    """Why the turn did not finish, with the state of the link if that may be the cause."""
    text = result.message or result.stop_reason or "no reason was given"
    relay = result.relay
    if result.outcome == "timeout" and relay and relay.state != "connected":
        text += f" (the worker is {relay.state}: {relay.detail or 'no detail'})"
    return text


def warn_of_losses(app: App, session: SessionView, said: str | None = None) -> None:
    """`said` is a message that the command prints anyway."""
    if (loss := session.lost_work) and loss != said:
        warn(f"Note that {loss}.")
    warn_of_unsent(app, session)


def warn_of_unsent(app: App, session: SessionView) -> None:
    if unsent := session.unsent_prompts:
        look = app.command_line("unsent", session.id)
        warn(f"{counted(unsent, 'prompt')} did not reach the agent. To see the text: {look}")
