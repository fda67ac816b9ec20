"""Refusing an option that is given twice, of which click would keep only the last."""

from collections.abc import Iterator
from contextlib import suppress

import click


def refuse_repeats(ctx: click.Context, command: click.Command, args: list[str]) -> None:
    """A global option may stand before and after a command's name, so every level counts."""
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
