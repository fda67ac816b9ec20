"""How the terminal dashboard looks. These keys stand at the top level of the file."""

from typing import Annotated, Literal

from attrs import evolve, fields, frozen

from mjolnir.config.problems import ConfigError
from mjolnir.config.reader import ConfigReader, Table
from mjolnir.config.values import at_least

Theme = Literal[
    "dark", "light", "catppuccin-mocha", "dracula", "gruvbox", "nord", "solarized-light"
]


@frozen
class Appearance:
    theme: Theme = "dark"
    sessions_side: Literal["left", "right"] = "left"
    sidebar_size: Annotated[int, at_least(24, at_most=100)] = 42


APPEARANCE_KEYS = tuple(each.name for each in fields(Appearance))


def read_appearance(reader: ConfigReader, document: Table, file: str) -> Appearance:
    """A value that cannot be used is only a warning: no daemon should stop over a colour."""
    appearance = Appearance()
    for name in filter(document.__contains__, APPEARANCE_KEYS):
        trial = ConfigReader(file, reader.home)
        trial.read(Appearance, {name: document[name]}, ())
        try:
            trial.raise_errors()
        except ConfigError as error:
            reader.warnings.append(str(error))
        else:
            appearance = evolve(appearance, **{name: document[name]})
    return appearance
