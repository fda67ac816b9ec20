"""`mj service`, which has systemd or launchd run the daemon."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure, note, say, warn
from mjolnir.cli.files.saving import whole_file
from mjolnir.client.errors import ClientError
from mjolnir.client.launcher import (
    DIRECTORY_VARIABLES,
    Launcher,
    daemon_environment,
    twistd_command,
)
from mjolnir.client.services import service_for
from mjolnir.client.services.base import Program, Service
from mjolnir.diagnostics.redaction import secrets_in
from mjolnir.harnesses import HARNESSES

_CARRIED = (
    *("HOME", "PATH", "LANG", "LC_ALL", "TZ", "IRRLICHT_HOME", *DIRECTORY_VARIABLES),
    # Where agents keep their logins and transcripts.
    *(each.home_variable for each in HARNESSES.values() if each.home_variable),
    *("COPILOT_HOME", "DSH_HOME", "HERMES_HOME", "KIRO_HOME", "VIBE_HOME"),
    *("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
    # Where the daemon and the programs that it runs find their settings.
    *("MJ_ADAPTERS_DIR", "SESSIONWIKI_DATA", "IRRLICHT_UI_DIR", "GIT_CONFIG_GLOBAL"),
    *("GH_CONFIG_DIR", "KUBECONFIG", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_HOST"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)


@click.group()
def service() -> None:
    """Start the daemon at login, and again if it dies."""


@service.command()
@click.option("--env", "names", multiple=True, metavar="NAME", help="Carry this variable too.")
@click.option("--print", "only_print", is_flag=True, help="Print the file, and change nothing.")
@pass_app
def install(app: App, names: tuple[str, ...], only_print: bool) -> None:
    """Write a systemd user unit or a launchd agent, and start it. Agents go on working."""
    from mjolnir.config import ConfigError, load_config

    managed, program = service_for(app.locations, os.environ), _program(app, names)
    definition = managed.definition(program)
    if only_print:
        click.echo(definition, nl=False)
        return
    try:
        load_config(app.locations, program.environment)
    except ConfigError as error:
        raise Failure(f"nothing was installed, because of:\n{error}") from None
    launcher = Launcher(app.locations, os.environ)
    os.makedirs(app.locations.data_dir, mode=0o700, exist_ok=True)
    with _daemon_stopped(launcher):
        _put_in_place(managed, definition)
    launcher.start()
    say(f"Installed {managed.file}. The daemon runs under it (pid {launcher.status().pid}).")
    note("It has your PATH, and not your shell's API keys: put those in secrets.toml.")
    note(managed.advice)


@service.command()
@pass_app
def uninstall(app: App) -> None:
    """Remove the unit or agent. A daemon that ran is started again without it."""
    managed = service_for(app.locations, os.environ)
    if not managed.file.exists():
        say("No service is installed.")
        return
    with _daemon_stopped(Launcher(app.locations, os.environ)):
        try:
            managed.disable()
        except ClientError as error:
            # This is the way out when the manager cannot be reached.
            warn(str(error))
        managed.file.unlink()
    say(f"Removed {managed.file}.")


def _program(app: App, names: Sequence[str]) -> Program:
    from mjolnir import proxies

    environ = daemon_environment(os.environ)
    for name in names:
        if name not in environ or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise click.UsageError("--env takes the name of a variable that is set.")
        # The path of ssh-agent's socket only sounds like a secret.
        if name != "SSH_AUTH_SOCK" and any(secrets_in({name: environ[name]})):
            raise click.UsageError(f"{name} sounds secret; put it in secrets.toml instead.")
    os.umask(umask := os.umask(0o077))
    wanted = (*_CARRIED, *proxies.VARIABLES, *names)
    carried = {name: environ[name] for name in wanted if name in environ}
    for name in proxies.VARIABLES:
        if "@" in carried.get(name, ""):
            warn(f"{name} holds a password, so it is left out. Set it in the service manager.")
            del carried[name]
    return Program(twistd_command(app.locations, "--nodaemon"), carried, umask)


@contextmanager
def _daemon_stopped(launcher: Launcher) -> Iterator[None]:
    was_running = launcher.stop()
    try:
        yield
    finally:
        if was_running:
            launcher.start()


def _put_in_place(managed: Service, definition: bytes) -> None:
    managed.file.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(str(managed.file)) as file:
        file.write(definition)
    try:
        managed.file.chmod(0o644)
        managed.enable()
    except ClientError as error:
        # Left there, it would keep `mj` from starting a daemon at all.
        managed.file.unlink()
        raise Failure(f"no service is installed: {error}") from None
