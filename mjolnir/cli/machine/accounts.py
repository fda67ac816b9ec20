"""Signing a profile in, with the agent's own program."""

import getpass
import os
import subprocess
import sys
from contextlib import suppress

import click
import tomlkit

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, note, say
from mjolnir.cli.machine.config_files import (
    current_config,
    read_file,
    remind_to_restart,
    replace_file,
)
from mjolnir.cli.options.shared import require_text
from mjolnir.config import Config, ConfigError, Profile, setup_token_name
from mjolnir.harnesses import HARNESSES, installation
from mjolnir.harnesses.base import Login
from mjolnir.harnesses.claude import Claude
from mjolnir.protocol.frames import WireError


def sign_in(app: App, profile_id: str | None) -> None:
    config = current_config(app)
    profile = _choose(app, config, profile_id)
    harness = HARNESSES[profile.kind]
    if harness.login is None:
        keys = " or ".join(harness.key_variables)
        advice = f"; set {keys} in its environment" if keys else ""
        raise Failure(f"the profile {profile.id} has no login that mj can run{advice}")
    _run(app, config, profile, harness.login)
    say(f"The login for {profile.id} is done.")


def store_setup_token(app: App, profile_id: str | None) -> None:
    """With no terminal, the token is read from standard input."""
    config = current_config(app)
    profile = _choose(app, config, profile_id)
    if profile.kind != Claude.kind:
        raise Failure(f"--setup-token is for Claude, and {profile.id} is of kind {profile.kind}")
    if sys.stdin.isatty():
        _run(app, config, profile, Claude.setup_token)
        token = getpass.getpass("Paste the token (it is not shown): ")
    else:
        token = require_text("-", None)
    if len(token.split()) != 1:
        raise Failure("a token is one word, with no spaces or line breaks; nothing was stored")
    path = app.locations.secrets_file
    secrets = tomlkit.parse(read_file(path))
    secrets[setup_token_name(profile.id)] = token.strip()
    with suppress(FileNotFoundError):
        os.chmod(path, 0o600)
    replace_file(path, tomlkit.dumps(secrets))
    say(f"Stored the token for {profile.id} in {path}.")
    remind_to_restart(app)


def _choose(app: App, config: Config, profile_id: str | None) -> Profile:
    if profile_id is not None:
        if profile_id not in config.profiles:
            known = ", ".join(config.profiles)
            raise Failure(f"no profile is called {profile_id!r} (there are: {known})")
        return config.profiles[profile_id]
    agents = [each for each in config.profiles.values() if each.enabled and each.kind != "shell"]
    if not agents:
        raise Failure(f"no coding agent is set up; see `{app.command_line('setup instructions')}`")
    if len(agents) > 1:
        names = ", ".join(each.id for each in agents)
        raise click.UsageError(f"There are several profiles ({names}); name one with --profile.")
    return agents[0]


def _run(app: App, config: Config, profile: Profile, login: Login) -> None:
    harness = HARNESSES[profile.kind]
    try:
        environ = {**os.environ, **config.environment_of(profile)}
        program = installation.ensure(
            harness, app.locations.cache_dir, environ, note, login.program
        )
    except (ConfigError, WireError) as error:
        raise Failure(str(error)) from None
    if profile.home:
        os.makedirs(profile.home, mode=0o700, exist_ok=True)
    environ |= harness.home_environment(profile.home, environ)
    if status := subprocess.run([program, *login.arguments], env=environ).returncode:
        raise Failure(f"the login of {harness.title} ended with status {status}")
