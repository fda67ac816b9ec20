"""`mj init`, `mj trust` and `mj run-script`, for the commands that a project carries."""

import os
import subprocess
import sys
from pathlib import Path

import click

from mjolnir.cli.app import SHORT_ID, App, is_id, pass_app
from mjolnir.cli.display.conversation import ConversationPrinter
from mjolnir.cli.display.output import Failure, note, plain, print_json, say, warn
from mjolnir.cli.display.project_commands import print_project_commands, print_trust
from mjolnir.cli.display.run_summary import print_commands
from mjolnir.cli.options.session import Naming, find, session_command
from mjolnir.cli.options.shared import complete_target, json_option, session_option
from mjolnir.cli.sessions.following import is_busy
from mjolnir.client.api import SILENCE_SECONDS, UNBOUNDED_SILENCE_SECONDS, route
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.shapes import (
    Checked,
    ProjectQuery,
    RunChoice,
    RunOutput,
    SessionCommands,
    Transcript,
    TrustView,
)

_PROJECT_FILE = ".mjolnir.toml"
_CHECK_SECONDS = 3600

_directory = click.argument("directory", type=click.Path(readable=False), required=False)


@click.command()
@_directory
@click.option("--yes", "-y", is_flag=True, help="Write the file without asking.")
@pass_app
def init(app: App, directory: str | None, yes: bool) -> None:
    """Propose a .mjolnir.toml, with the commands that set up, check and run this repository."""
    from mjolnir.cli.project_proposal import propose

    top = _top_of(directory or ".")
    if os.path.lexists(path := top / _PROJECT_FILE):
        raise Failure(f"{path} exists already. `{app.command_line('trust')}` shows its commands")
    proposal = propose(top)
    say(proposal.text, nl=False)
    for advice in proposal.advice:
        warn(advice)
    if not (yes or sys.stdin.isatty()):
        return note(f"Nothing was written. `{app.command_line('init')} --yes` writes {path}.")
    if yes or click.confirm(f"Write {path}?", default=True, err=True):
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(proposal.text)
        except OSError as error:
            raise Failure(f"{path} could not be written: {error.strerror}") from None
        note(f"Wrote {path}.")
        print_commands({app.command_line("trust"): "let sessions run these"}, err=True)
    return None


@click.command()
@_directory
@session_option("The project of this session, wherever that is.")
@click.option("--bundle", metavar="ID", help="The primary repository of this bundle.")
@click.option(
    "--target", metavar="ID", shell_complete=complete_target, help="DIRECTORY is on this SSH host."
)
@click.option("--yes", "-y", is_flag=True, help="Trust them without asking.")
@click.option("--revoke", is_flag=True, help="Take the trust back.")
@click.option("--json", "as_json", is_flag=True, help="Only show them, as JSON.")
@pass_app
def trust(
    app: App,
    directory: str | None,
    session: str | None,
    bundle: str | None,
    target: str | None,
    yes: bool,
    revoke: bool,
    as_json: bool,
) -> None:
    """Show the commands that a repository asks to have run, and allow them.

    They are read from your own checkout. When they change there, they need your trust again.
    """
    if yes + revoke + as_json > 1:
        raise click.UsageError("Give only one of --yes, --revoke and --json.")
    if session and (directory or bundle or target):
        raise click.UsageError("With --session, DIRECTORY, --bundle and --target do not apply.")
    session = session and find(app, session, Naming())
    if not (session or (directory and target)) and (directory or not bundle):
        directory = os.path.abspath(directory or ".")
    project = ProjectQuery(
        session_id=session, project_directory=directory, bundle_id=bundle, target_id=target
    )
    if revoke:
        app.client.request("POST", "/trust/revoke", project, UNBOUNDED_SILENCE_SECONDS)
        return say("No session will run this project's own commands.")
    response = show_trust(app, project)
    return print_json(response) if as_json else _ask(app, project, read(response, TrustView), yes)


def show_trust(app: App, project: ProjectQuery) -> bytes:
    path = route("trust", **as_dict(project))
    return app.client.request("GET", path, timeout=UNBOUNDED_SILENCE_SECONDS)


def _ask(app: App, project: ProjectQuery, view: TrustView, yes: bool) -> None:
    if print_trust(view):
        if not (view.trusted or yes or sys.stdin.isatty()):
            raise Failure("there is no terminal to ask on, so nothing was trusted. Add --yes")
        if not (view.trusted or yes):
            click.confirm("Let this project's sessions run these?", err=True, abort=True)
        body = as_dict(project) | {"digest": view.digest}
        app.client.request("POST", "/trust", body, UNBOUNDED_SILENCE_SECONDS)
        say("They were trusted already." if view.trusted else "Trusted.")
    elif not view.errors:
        note(f"{view.source} asks for no commands. `{app.command_line('init')}` proposes some.")
    if view.errors:
        raise Failure("\n".join(view.errors))
    if view.commands.setup and not view.trusted:
        again = f"{app.command_line('run-script')} setup"
        print_commands({again: "set up a session that has started already"}, err=True)


@session_command(is_argument=lambda word, options: not is_id(word))
@click.argument("name", required=False)
@click.option("--stop", is_flag=True, help="End it, and all that it started.")
@click.option("--output", is_flag=True, help="Print the end of its output.")
@json_option
def run_script(
    app: App, session: str, name: str | None, stop: bool, output: bool, as_json: bool
) -> None:
    """Start one of the project's named commands in a session, or list them.

    It runs beside the agent until it is stopped. The names `setup` and `check` run those commands,
    and wait for them. A setup that succeeds sends the prompt that its failure kept back.
    """
    if (stop and output) or (as_json and name):
        raise click.UsageError("Give only one of --stop and --output, and --json only to list.")
    if (stop or output) and name in (None, "setup", "check"):
        raise click.UsageError("--stop and --output need the NAME of a `run` command.")
    if name is None:
        return _list(app, session, as_json)
    if name in ("setup", "check"):
        return _set_up(app, session) if name == "setup" else _check(app, session)
    if output:
        printed = app.client.get(route("sessions", session, "run", "output", name=name), RunOutput)
        return say(plain(printed.output), nl=False)
    path = route("sessions", session, "run", *["stop"] * stop)
    app.client.request("POST", path, RunChoice(name=name))
    say(f"{'Stopped' if stop else 'Started'} {name}.")
    again = f"{app.command_line('run-script', session)} {name}"
    steps = {f"{again} --output": "see what it prints", f"{again} --stop": "end it"}
    return None if stop else print_commands(steps, err=True)


def _list(app: App, session: str, as_json: bool) -> None:
    response = app.client.request("GET", route("sessions", session, "project-commands"))
    if as_json:
        return print_json(response)
    found = read(response, SessionCommands)
    has_any = print_project_commands(found.commands, app.session(session).running_commands)
    for error in found.errors:
        warn(error)
    if found.awaits_trust:
        trusting = f"{app.command_line('trust')} -s {session[:SHORT_ID]}"
        warn(f"The project's own commands wait for `{trusting}`.")
    elif not has_any:
        note(f"The project has no commands. `{app.command_line('init')}` proposes some.")
    return None


def _set_up(app: App, session: str) -> None:
    latest = app.client.get(route("sessions", session, "transcript", limit=1), Transcript)
    app.client.request("POST", route("sessions", session, "setup"), {})
    screen, now = ConversationPrinter(), None
    for item, now in app.reconnecting.live(session, latest.latest_seq):
        if item and item.role == "terminal":
            screen.show_item(item)
        if now and now.lifecycle != "starting":
            break
    screen.make_room()
    if now is None or now.lifecycle != "live" or now.error:
        raise Failure((now and now.error) or "the session was put away first")
    say("Set up.")
    if is_busy(now):
        print_commands({app.command_line("attach", session): "watch it work"}, err=True)


def _check(app: App, session: str) -> None:
    path, body = route("sessions", session, "check"), {"timeout_secs": _CHECK_SECONDS}
    done = read(app.client.request("POST", path, body, _CHECK_SECONDS + SILENCE_SECONDS), Checked)
    say(plain(done.output), nl=False)
    if done.outcome != "passed":
        how = "ran out of time" if done.outcome == "timeout" else "failed"
        raise Failure(f"the check {how}, with exit status {done.exit_status}")


def _top_of(directory: str) -> Path:
    if not os.path.isdir(directory):
        raise Failure(f"{directory} is not a directory")
    found = subprocess.run(
        ["git", "rev-parse", "--show-toplevel"], cwd=directory, capture_output=True
    )
    return Path(os.fsdecode(found.stdout).removesuffix("\n") or os.path.abspath(directory))
