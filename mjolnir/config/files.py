"""Reading the configuration, and finding agents, on this machine."""

import json
import os
import shutil
import sys
from collections.abc import Mapping

from attrs import evolve

from mjolnir.config.environment import Sources
from mjolnir.config.parsing import parse_config, parse_secrets, parse_toml
from mjolnir.config.problems import ConfigError
from mjolnir.config.profiles import Profile, usual_home
from mjolnir.config.root import Config
from mjolnir.harnesses import HARNESSES
from mjolnir.locations import Locations

MAX_FILE_LENGTH = 2**20


def load_config(
    locations: Locations, environ: Mapping[str, str], text: str | None = None
) -> Config:
    """`text` stands in for `config.toml`. Raises ConfigError. This blocks."""
    secrets = parse_secrets(read_text(locations.secrets_file), locations)
    sources = Sources(dict(environ), secrets, locations.secrets_file)
    detected = detect_profiles(locations, environ)
    text = read_text(locations.config_file) if text is None else text
    config = parse_config(text, locations, sources, detected, sys.platform)
    for profile in config.profiles.values():
        if profile.enabled and "codex_profile" in profile.harness_options:
            config = _with_codex_profile(config, profile)
    return config


def detect_profiles(locations: Locations, environ: Mapping[str, str]) -> dict[str, Profile]:
    """A profile, named for its kind, for each agent that has a home here or is on PATH."""
    profiles = {}
    for kind, harness in HARNESSES.items():
        home = usual_home(kind, locations.home, environ)
        programs = filter(None, (harness.native_command, harness.program))
        on_path = any(shutil.which(name, path=environ.get("PATH", "")) for name in programs)
        if home is not None and (on_path or os.path.isdir(home)):
            profiles[kind] = Profile(kind, kind, home)
    return profiles


def _with_codex_profile(config: Config, profile: Profile) -> Config:
    """Codex's adapter has no `--profile`, but takes that file's settings in a variable."""
    path = f"{profile.home}/{profile.harness_options['codex_profile']}.config.toml"
    warnings = config.warnings
    try:
        if not os.path.exists(path):
            raise ConfigError(f"{path}: does not exist")
        settings = json.dumps(parse_toml(read_text(path), path), default=str)
        profile = evolve(profile, environment={"CODEX_CONFIG": settings, **profile.environment})
    except ConfigError as error:
        # Without the file, it could run another model on another account.
        warnings += (f"{error}, so the profile {profile.id!r} is disabled",)
        profile = evolve(profile, enabled=False)
    return evolve(config, profiles={**config.profiles, profile.id: profile}, warnings=warnings)


def read_text(path: str, newline: str | None = None) -> str:
    try:
        with open(path, encoding="utf-8-sig", newline=newline) as file:
            text = file.read(MAX_FILE_LENGTH + 1)
    except FileNotFoundError:
        if os.path.islink(path):
            raise ConfigError(f"{path}: is a link to a file that does not exist") from None
        return ""
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: is not UTF-8 text; save it again as UTF-8") from None
    if len(text) > MAX_FILE_LENGTH:
        raise ConfigError(f"{path}: is longer than the limit of {MAX_FILE_LENGTH} characters")
    return text
