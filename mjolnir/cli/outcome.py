"""Putting the answer of a wait into words and an exit status."""

from mjolnir.cli.output import counted, duration
from mjolnir.client.shapes import WaitReply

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
