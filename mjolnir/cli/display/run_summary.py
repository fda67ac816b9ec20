"""The summary that ends `mj run`: the outcome, what changed, and what to type next."""

import subprocess
from collections.abc import Mapping

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation, measures, succeeded, warn_of_losses
from mjolnir.cli.display.output import counted, note, say
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.shapes import WaitReply

_LISTED_FILES = 20
_WIDEST_ALIGNED = 56
_HEADLINES = {
    "finished": ("✓ Finished", "green"),
    "input_required": ("? The agent is waiting for your reply", "yellow"),
    "cancelled": ("✗ Cancelled", "yellow"),
    "quota_limit": ("✗ Out of quota", "red"),
    "timeout": ("✗ Timed out", "red"),
    "stopped": ("✗ Stopped", "red"),
}


def print_summary(app: App, session: str, result: WaitReply) -> None:
    headline, colour = _HEADLINES.get(result.outcome, ("✗ Failed", "red"))
    say(f"\n{headline}", nl=False, fg=colour, bold=True)
    say(f" ({', '.join(measures(result))})" if measures(result) else "", dim=True)
    if not succeeded(result):
        say(explanation(result), err=True, fg=colour)
    commands, found = {}, result.session
    warn_of_losses(app, found, None if succeeded(result) else explanation(result))
    if found.lifecycle == "live":
        if result.outcome == "error" and _needs_login(result):
            commands[f"{app.command_line('login')} --profile {found.profile_id}"] = "sign in"
            commands[app.command_line("restart", session)] = "then give the agent that login"
        suspend = app.command_line("suspend", session)
        if _print_changes(app, session):
            commands[app.command_line("diff", session)] = "read the changes"
            # A clone is named for its session. Work that was done in place is there already.
            if found.id in (found.directory or ""):
                commands[app.command_line("apply", session)] = "take them into your checkout"
                suspend += " -y"
        commands[f'{app.command_line("run -s", session)} "..."'] = "continue the conversation"
        if tasks := found.background_tasks:
            running = counted(len(tasks), "background task")
            commands[f"{app.command_line('stop-task', session)} --all"] = f"stop {running}"
        commands[suspend] = "put it away"
    elif found.lifecycle == "suspended" and found.checkpoint:
        commands[app.command_line("resume", session)] = "bring it back"
    elif not succeeded(result):
        commands[app.command_line("doctor")] = "check this machine's setup"
        commands[app.command_line("daemon restart")] = "if you have changed PATH or a variable"
    commands[app.command_line("destroy", session)] = "discard the session"
    say()
    print_commands(commands)


def print_commands(commands: Mapping[str, str], err: bool = False) -> None:
    """Each purpose is a shell comment, so that a whole line can be pasted."""
    width = max((len(each) for each in commands if len(each) <= _WIDEST_ALIGNED), default=0)
    for command, purpose in commands.items():
        say(f"  {command:{width}}", nl=False, err=err, fg="cyan")
        say(f"  # {purpose}", err=err, dim=True)


def _needs_login(result: WaitReply) -> bool:
    from mjolnir.harnesses import HARNESSES
    from mjolnir.harnesses.provider_errors import classify

    status = result.diagnostic.http_status if result.diagnostic else None
    can_log_in = bool(HARNESSES[result.session.harness_kind].login)
    return can_log_in and classify(explanation(result), status) in ("authentication", "login")


def _print_changes(app: App, session: str) -> bool:
    """Whether there are any. The turn's outcome stands whatever goes wrong here."""
    try:
        patch = app.client.request("GET", route("sessions", session, "diff", own_work=True))
        *files, total = diffstat(patch)
        if not patch:
            # The reply was all the work that there is.
            app.mark_seen(session)
    except Refused as refusal:
        note(f"No diff: {refusal}")
        return False
    except (ClientError, OSError) as error:
        note(f"Could not sum up the changes: {error}")
        return True
    if len(files) > _LISTED_FILES:
        files[_LISTED_FILES:] = [f" ... and {len(files) - _LISTED_FILES} more"]
    say("\n".join([*files, total]))
    return bool(patch)


def diffstat(patch: bytes) -> list[str]:
    """A line for each file, and one for the total."""
    if not patch:
        return ["No files changed."]
    # Inside a repository, git would leave out the files that are not below its directory.
    command = ["git", "-c", "core.quotePath=false", "apply", "--stat"]
    result = subprocess.run(command, input=patch, cwd="/", capture_output=True, check=False)
    if result.returncode:
        raise OSError(f"git could not read the patch: {result.stderr.decode(errors='replace')}")
    return result.stdout.decode(errors="replace").splitlines()
