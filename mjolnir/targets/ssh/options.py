"""A machine's keys and `extra_args`, read as `ssh` would read them."""

import getopt
import re
from typing import NamedTuple

from mjolnir import config
from mjolnir.model.errors import Unavailable

_FLAGS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
_FLAGS_FOR_KEYWORDS = {"-J": "ProxyJump", "-l": "User", "-p": "Port"}
_KEYWORD_AND_VALUE = re.compile(r"\s*([^\s=]*)\s*=?\s*(.*?)\s*", re.DOTALL)
_YES, _NO = ("yes", "true"), ("no", "false")
# With any other value, a host could go unverified.
_VERIFYING = {"stricthostkeychecking": (*_YES, "ask"), "nohostauthenticationforlocalhost": _NO}
# These decide what becomes of the command, its streams or the shared connection.
_RESERVED = {
    *(f"-{letter}" for letter in "DEfGLMNnOQRSstVWy"),
    "controlmaster",
    "controlpath",
    "controlpersist",
    "forkafterauthentication",
    "remotecommand",
    "sessiontype",
    "stdinnull",
}
# The daemon behaves so in any case.
_IMPLIED = {"-q", "-T", "batchmode", *_VERIFYING}


class Option(NamedTuple):
    # A flag such as `-i`, or a keyword of `-o` as it was typed.
    name: str
    value: str

    @property
    def key(self) -> str:
        return self.name if self.name.startswith("-") else self.name.lower()

    @property
    def is_yes(self) -> bool:
        return self.value.lower() in _YES

    @property
    def arguments(self) -> list[str]:
        if not self.name.startswith("-"):
            return ["-o", f"{self.name}={self.value}"]
        return [self.name, self.value] if f"{self.name[1]}:" in _FLAGS else [self.name]


def options_of(machine: config.MachineSettings) -> list[Option]:
    """Where two set the same thing, the first counts."""
    try:
        pairs, rest = getopt.getopt(list(machine.extra_args), _FLAGS)
    except getopt.GetoptError as error:
        raise bad_arguments(machine, error.msg) from None
    if rest:
        raise bad_arguments(machine, f"{rest[0]!r} is not an option")
    keys = [("-l", machine.user), ("-i", machine.identity_file)]
    options = [_option(flag, value) for flag, value in (*keys, *pairs) if value is not None]
    for option in options:
        if option.key in _RESERVED:
            raise bad_arguments(machine, f"{option.name} would break the daemon's use of SSH")
        if option.key in _VERIFYING and option.value.lower() not in _VERIFYING[option.key]:
            raise bad_arguments(
                machine, f"{option.name}={option.value} is refused: host keys are always verified"
            )
    return [option for option in options if option.key not in _IMPLIED]


def bad_arguments(machine: config.MachineSettings, problem: str) -> Unavailable:
    return Unavailable(f"machines.{machine.id}.extra_args: {problem}")


def _option(flag: str, value: str) -> Option:
    if flag == "-o" and (parts := _KEYWORD_AND_VALUE.fullmatch(value)):
        return Option(*parts.groups())
    return Option(_FLAGS_FOR_KEYWORDS.get(flag, flag), value)
