"""The commands that an agent offers, which a prompt names after a slash."""

from attrs import frozen


@frozen
class SlashCommandInput:
    hint: str


@frozen
class SlashCommand:
    """`name` is without its slash. `input` says what may follow it."""

    name: str
    description: str
    input: SlashCommandInput | None = None
