"""Variables for an agent, and where their values come from."""

import re
from collections.abc import Mapping
from typing import Annotated

from attrs import field, frozen

from mjolnir.config.problems import suggestion
from mjolnir.config.values import expect, not_empty


@frozen
class FromEnv:
    name: str


@frozen
class FromSecret:
    name: str


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[^=\s\0]+", text):
        raise ValueError("is not a usable name for a variable")
    return text


VariableName = Annotated[str, _variable_name]
Setting = str | FromEnv | FromSecret
Environment = Mapping[VariableName, Setting]

_REFERENCES: dict[str, type[FromEnv | FromSecret]] = {
    "from_env": FromEnv,
    "from_secret": FromSecret,
}


def parse_setting(value: object) -> Setting:
    if not isinstance(value, dict):
        return expect(str, value)
    if len(value) != 1:
        raise ValueError("must be a string, or a table with either from_env or from_secret")
    [(source, name)] = value.items()
    if source not in _REFERENCES:
        raise ValueError(f"has the unknown key {source!r}; {suggestion(source, _REFERENCES)}")
    return _REFERENCES[source](not_empty(expect(str, name)))


@frozen
class Sources:
    """What references resolve against."""

    environ: Mapping[str, str] = field(repr=False)
    secrets: Mapping[str, str] = field(repr=False)
    secrets_file: str

    def resolve(self, environment: Environment) -> tuple[dict[str, str], dict[str, str]]:
        """The value of each variable that has one, and what each of the others lacks."""
        values, lacking = {}, {}
        for variable, setting in environment.items():
            match setting:
                case FromEnv(name) if name in self.environ:
                    values[variable] = self.environ[name]
                case FromEnv(name):
                    lacking[variable] = f"needs {name}, which is not in the daemon's environment"
                case FromSecret(name) if name in self.secrets:
                    values[variable] = self.secrets[name]
                case FromSecret(name):
                    lacking[variable] = f"needs {name!r}, which is not in {self.secrets_file}"
                case str():
                    values[variable] = setting
        return values, lacking
