"""Putting the answer of a wait into words and an exit status."""

from mjolnir.cli.output import counted, duration
from mjolnir.protocol import Json

_SUCCESSFUL = ("finished", "input_required")


def succeeded(result: Json) -> bool:
    return result["outcome"] in _SUCCESSFUL


def measures(result: Json) -> list[str]:
    """How long the turn took and how many tools it called, as far as that is known."""
    found = [duration(result["elapsed_ms"])] if result.get("elapsed_ms") is not None else []
    if result.get("tool_calls"):
        found.append(counted(result["tool_calls"], "tool call"))
    return found


def explanation(result: Json) -> str:
    """Why the turn did not finish, with the state of the link if that may be the cause."""
    text = result.get("message") or result.get("stop_reason") or "no reason was given"
    relay = result.get("relay") or {}
    if result["outcome"] == "timeout" and relay.get("state", "connected") != "connected":
        text += f" (the worker is {relay['state']}: {relay.get('detail') or 'no detail'})"
    return text
