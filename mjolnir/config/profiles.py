"""A profile: one kind of agent, with one login."""

from collections.abc import Mapping
from typing import Annotated

from attrs import evolve, field, frozen

from mjolnir.config.environment import Environment, VariableName
from mjolnir.config.problems import BadKey
from mjolnir.config.reader import ConfigReader, Table, choice, keys_of
from mjolnir.config.values import LocalPath, Name, at_least, expand_home, not_empty
from mjolnir.harnesses import HARNESSES

_OPTION_KEYS = {name for harness in HARNESSES.values() for name in harness.option_keys}


def _harness_kind(text: str) -> str:
    return choice(text, HARNESSES)


@frozen
class Profile:
    id: str
    kind: Annotated[str, _harness_kind]
    """One of the [kinds of agent](agents.md)."""
    home: LocalPath | None = None
    """The directory with its login and settings. By default, the agent's usual one."""
    enabled: bool = True
    """Whether sessions may use it."""
    environment: Environment = field(factory=dict, repr=False)
    """Variables for the agent."""
    command: Annotated[tuple[str, ...], not_empty] | None = None
    """The whole command line, as an array. The kind `acp` needs it."""
    home_variable: VariableName | None = None
    """The variable that tells the agent its home, if not the usual one."""
    models: tuple[Name, ...] = ()
    """The only models that may be chosen, besides the agent's default."""
    context_window_bytes: Annotated[int, at_least(32768)] = 262144
    """A summary from another kind of agent takes at most half of this."""
    reserve_percent: Annotated[int, at_least(1, at_most=99)] | None = None
    """Hold prompts while less than this share of the quota is left."""
    fallback_profile: Name | None = None
    """The profile that a session moves to when this one's quota holds it."""
    harness_options: Mapping[str, str] = field(factory=dict)
    """Codex applies `NAME.config.toml` from its home."""

    def __attrs_post_init__(self) -> None:
        if self.kind == "acp" and self.command is None:
            raise BadKey("command", "is required for the kind acp")
        variable = self.home_variable or HARNESSES[self.kind].home_variable
        if variable in self.environment:
            raise BadKey("environment", f"cannot set {variable}; set the profile's home instead")


def setup_token_name(profile_id: str) -> str:
    """The secret that holds a Claude profile's long-lived token."""
    return f"setup-token-{profile_id}"


def usual_home(kind: str, user_home: str, environ: Mapping[str, str]) -> LocalPath | None:
    home = HARNESSES[kind].usual_home({**environ, "HOME": user_home})
    return LocalPath(expand_home(home, user_home)) if home else None


def read_profile(
    reader: ConfigReader, profile_id: str, table: Table, environ: Mapping[str, str]
) -> Profile | None:
    key = ("profiles", profile_id)
    known = {*keys_of(Profile, without=["harness_options"]), *_OPTION_KEYS}
    table = reader.known_keys(table, known, key)
    options = {name: table.pop(name) for name in _OPTION_KEYS if name in table}
    profile = reader.read(Profile, {**table, "id": profile_id}, key)
    if profile is None:
        return None
    used = {}
    for name, value in options.items():
        if name not in HARNESSES[profile.kind].option_keys:
            reader.unused((*key, name))
        elif text := reader.read(str, value, (*key, name)):
            used[name] = text
    return evolve(
        profile,
        home=profile.home or usual_home(profile.kind, reader.home, environ),
        command=profile.command
        and tuple(expand_home(word, reader.home) for word in profile.command),
        harness_options=used,
    )


def check_fallbacks(reader: ConfigReader, profiles: Mapping[str, Profile]) -> None:
    for profile in profiles.values():
        # A task in plain words is not safe to run as a command.
        others = [each.id for each in profiles.values() if each != profile and each.kind != "shell"]
        if profile.fallback_profile not in (None, *others):
            problem = f"must be another agent's profile; there are: {', '.join(others) or 'none'}"
            reader.error(("profiles", profile.id, "fallback_profile"), problem)
