"""The daemon's sentences name a request's fields. This gives them as the user types them."""

import re

import click

# The fields whose parameter in `mj` has another name.
_PARAMETERS = {
    "budget.tokens": "budget_tokens",
    "budget.usd": "budget_usd",
    "additional_mounts": "mount",
    "create_managed_worktree: false": "in_place",
    "include_uncommitted": "dirty",
    "memory_bytes": "memory_gib",
    "prompt": "text",
    "remember_container_size": "remember_size",
    "request_id": "command_id",
    "timeout_secs": "timeout",
    "turn_id": "turn",
    "wait.timeout_secs": "timeout",
}


def as_typed(sentence: str, command: click.Command | None) -> str:
    """A field that the command has no parameter for is left as it is."""
    typed = {}
    for parameter in command.params if command else ():
        is_option = isinstance(parameter, click.Option)
        word = max(parameter.opts, key=len) if is_option else parameter.human_readable_name
        for name in (parameter.name, *parameter.opts):
            typed[str(name).lstrip("-").replace("-", "_")] = word
    return re.sub(
        r"`([\w.: ]+)`",
        lambda field: typed.get(_PARAMETERS.get(field[1], field[1]), field[0]),
        sentence,
    ).replace("set --", "add --")
