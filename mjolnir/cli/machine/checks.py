"""What `mj doctor` looks at. Nothing here changes the machine or starts the daemon."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from mjolnir import __version__
from mjolnir.cli.app import SHORT_ID, App
from mjolnir.client.api import LONG_SILENCE_SECONDS, Client
from mjolnir.client.errors import ClientError, NotRunning
from mjolnir.client.launcher import Launcher
from mjolnir.client.shapes import HostList
from mjolnir.config import Config, ConfigError, Profile, load_config
from mjolnir.confinement import hiding
from mjolnir.harnesses import HARNESSES, installation
from mjolnir.harnesses.stored_login import has_login
from mjolnir.model.versions import version_command, version_problem

Status = Literal["ready", "warning", "fixable", "unsupported"]


class Check(NamedTuple):
    id: str
    status: Status
    detail: str
    remediation: str | None = None


def check_machine(app: App) -> Iterator[Check]:
    if app.session_client:
        detail = "this is inside a session, where mj speaks for that session alone"
        yield Check("confinement", "ready", detail, "Run `mj doctor` from your own shell.")
        return
    if git := shutil.which("git"):
        yield _check_version("git") or Check("git", "ready", git)
    else:
        yield Check("git", "fixable", "git is not on PATH", "Install Git.")
    yield from filter(None, map(_check_version, ("ssh", "kubectl", "gh")))
    try:
        config = load_config(app.locations, os.environ)
    except ConfigError as error:
        yield Check("config", "fixable", str(error), "Correct the file.")
    else:
        yield from _check_config(app, config)
    yield from _check_daemon(app)


def _check_version(program: str) -> Check | None:
    """None, unless it is installed and too old. A target's check covers its engine."""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = version_command(program)
        said = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        if problem := version_problem(
            program, (said.stdout + said.stderr).decode(errors="replace")
        ):
            status: Status = "fixable" if program == "git" else "warning"
            return Check(program, status, problem, f"Upgrade {program}.")
    return None


def _check_config(app: App, config: Config) -> Iterator[Check]:
    path = app.locations.config_file
    found = os.path.exists(path)
    yield Check("config", "ready", path if found else f"no {path}, so the defaults apply")
    yield _check_hiding(config)
    for warning in config.warnings:
        yield Check("config", "warning", warning)
    profiles = [profile for profile in config.profiles.values() if profile.enabled]
    for profile in profiles:
        yield (check := _check_profile(app, config, profile))
        if check.status != "fixable":
            yield from _check_tested(profile, {**os.environ, **config.environment_of(profile)})
    if all(profile.kind == "shell" for profile in profiles):
        advice = f"Install Claude Code or Codex, then run `{app.command_line('setup')}`."
        yield Check("agents", "warning", "no coding agent is set up", advice)


def _check_hiding(config: Config) -> Check:
    name, what = "confinement", "the daemon's keys, its sockets and other sessions"
    advice = "The `sandbox` target and containers keep an agent from them."
    if (method := hiding.method()) is None:
        detail = f"this system allows no way to hide {what} from an agent on this machine"
        return Check(name, "warning", detail, "Install bubblewrap, and allow it user namespaces.")
    exposed = [f"on {each.id}" for each in config.targets.values() if not each.hide_daemon]
    if method == "Seatbelt":
        kinds = {each.kind for each in config.profiles.values() if each.enabled}
        harnesses = (HARNESSES[kind] for kind in sorted(kinds))
        exposed += [
            f"from {each.title} in its own sandbox" for each in harnesses if each.has_own_sandbox
        ]
    detail = f"{method} hides {what} from agents on this machine"
    if exposed:
        return Check(name, "warning", f"{detail}, but not {' or '.join(exposed)}", advice)
    return Check(name, "ready", detail)


def _check_profile(app: App, config: Config, profile: Profile) -> Check:
    name, harness = f"profile {profile.id}", HARNESSES[profile.kind]
    # A running daemon keeps the PATH and variables that it started with.
    then = f"then run `{app.command_line('daemon restart')}`"
    try:
        environ = {**os.environ, **config.environment_of(profile)}
    except ConfigError as error:
        return Check(name, "fixable", str(error), "Give the variable a value.")
    program = profile.command[0] if profile.command else harness.program
    if program is None:
        return Check(name, "ready", "built in")
    if profile.command or harness.package is None:
        if not (where := shutil.which(program, path=environ.get("PATH"))):
            advice = "Install it, or correct the profile's `command`."
            return Check(name, "fixable", f"the program `{program}` was not found", advice)
    elif not (where := installation.locate(harness, app.locations.cache_dir, environ)):
        if problem := installation.node_problem(harness, environ):
            return Check(name, "fixable", problem, f"Install Node.js with npm, {then}.")
        where = "its adapter is installed on first use"
    # A login can also lie in a keychain, or not be needed, so its absence proves nothing.
    if _lacks_login(profile, environ):
        ways = (
            [f"run `{app.command_line('login')} --profile {profile.id}`"] if harness.login else []
        )
        ways += [f"set {variable} and {then}" for variable in harness.key_variables[:1]]
        advice = f"If it cannot sign in, {' or '.join(ways)}."
        return Check(name, "warning", f"found no login for {harness.title}", advice)
    return Check(name, "ready", f"{harness.title}: {where}")


def _check_tested(profile: Profile, environ: dict[str, str]) -> Iterator[Check]:
    """Nothing for a pinned package, or for a command that is not the agent's own program."""
    harness = HARNESSES[profile.kind]
    program = profile.command[0] if profile.command else harness.program
    is_pinned = harness.package and not profile.command
    if program is None or is_pinned or os.path.basename(program) != harness.program:
        return
    name, pinned = f"version {profile.id}", [harness.package.version] if harness.package else []
    if not (tested := [*pinned, *harness.tested_versions]):
        yield Check(name, "warning", f"Mjolnir has not been tested with any {harness.title}")
        return
    found = None
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = [program, "--version"]
        said = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, env=environ, timeout=30
        )
        found = re.search(r"\d+\.\d+\.\d+(-[\w.]*\w)?", said.stdout.decode(errors="replace"))
    if not found or found[0] not in tested:
        detail = f"{harness.title} {found[0] if found else 'of an unknown version'} is untested"
        yield Check(name, "warning", detail, f"If it misbehaves, use {' or '.join(tested)}.")


def _lacks_login(profile: Profile, environ: dict[str, str]) -> bool:
    harness = HARNESSES[profile.kind]
    if not (harness.login or harness.key_variables) or any(map(environ.get, harness.key_variables)):
        return False
    home = profile.home or ""
    file = home and harness.login_file(home, environ)
    return not (file and has_login(file, harness.keychain_command(home, environ)))


def _check_daemon(app: App) -> Iterator[Check]:
    restart = f"Run `{app.command_line('daemon restart')}`."
    try:
        daemon = Launcher(app.locations, os.environ).status()
        targets = Client(app.locations.socket).get("/hosts", HostList, LONG_SILENCE_SECONDS).targets
    except NotRunning:
        yield Check("daemon", "ready", "not running; it starts when it is needed")
        return
    except ClientError as error:
        yield Check("daemon", "fixable", str(error), restart)
        return
    detail = f"version {daemon.version}, pid {daemon.pid}"
    if daemon.version == __version__:
        yield Check("daemon", "ready", detail)
    else:
        yield Check("daemon", "warning", f"{detail}, but mj is version {__version__}", restart)
    if problem := daemon.viewer.problem:
        yield Check(
            "viewer", "fixable", problem, f"Correct [phone] in the configuration. {restart}"
        )
    for each in daemon.problems or ():
        if session := each.session_id:
            advice = f"`{app.command_line('sessions', session)}` shows the session."
            yield Check(f"session {session[:SHORT_ID]}", "fixable", each.message, advice)
        elif each.kind == "part":
            yield Check("daemon", "fixable", each.message, restart)
    for target in targets:
        name, problem = f"target {target.target_id}", target.problem
        if problem is None:
            yield Check(name, "ready", target.kind)
        else:
            # These exist without being asked for, so it is no fault if they do not work.
            is_usual = target.target_id in ("podman", "docker", "apple-container", "sandbox")
            yield Check(name, "unsupported" if is_usual else "fixable", problem)
