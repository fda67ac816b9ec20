"""`mj apply`, which brings a session's work into the user's checkout and deals with conflicts."""

import os
from base64 import b64decode
from collections.abc import Sequence
from shlex import quote

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation, succeeded
from mjolnir.cli.display.output import Failure, counted, note, print_json, say, visible, warn
from mjolnir.cli.display.progress import progress_of
from mjolnir.cli.display.run_summary import print_commands
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.cli.sessions.following import Follower, end_of_last_turn
from mjolnir.client.api import LONG_SILENCE_SECONDS, new_command_id, route
from mjolnir.client.errors import Refused
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import (
    Accepted,
    Applied,
    ApplyRequest,
    ConflictedFile,
    PromptRequest,
    ResolvedFile,
)

_RESOLVE = (
    "Your work conflicts with changes that I made in my own checkout. I have written both versions "
    "into these files of yours, between Git's conflict markers:\n{files}\n"
    "Edit each so that it keeps the intent of both sides and has no markers left."
)


@session_command(is_argument=lambda word, options: word in (".", "..") or "/" in word)
@click.argument("directory", default=".", type=click.Path(exists=True, file_okay=False))
@click.option("--commits", is_flag=True, help="Put the session's commits on the current branch.")
@click.option("--merge", is_flag=True, help="On a conflict, write both sides with Git's markers.")
@click.option("--send-back", is_flag=True, help="On a conflict, have the agent merge both sides.")
@click.option("--repository", metavar="ID", help="Which of a bundle's repositories to take.")
@json_option
def apply(
    app: App,
    session: str,
    directory: str,
    commits: bool,
    merge: bool,
    send_back: bool,
    repository: str | None,
    as_json: bool,
) -> None:
    """Bring a session's work into your own checkout.

    The work arrives as unstaged changes in DIRECTORY, by default the current one.
    It arrives whole or not at all, and a conflict names the files.
    Applying again brings what the session has done since.
    """
    if send_back and (merge or as_json or commits):
        raise click.UsageError("--send-back goes with none of --merge, --commits and --json.")
    request = ApplyRequest(
        directory=os.path.abspath(directory),
        mode="commits" if commits else "changes",
        repository=repository,
        on_conflict="mark" if merge else "report" if send_back else "refuse",
    )
    place = f" {quote(directory)}" * (directory != ".")
    place += f" --repository {quote(repository)}" if repository else ""
    try:
        response = _request(app, session, request)
        if send_back and (conflicts := read(response, Applied).conflicts):
            response = _request(app, session, _send_back(app, session, request, conflicts))
    except Refused as refusal:
        if "conflicts with your own" not in str(refusal) and "your commits" not in str(refusal):
            raise
        Failure(str(refusal)).show()
        _offer(app.command_line("apply", session) + place, commits)
        click.get_current_context().exit(1)
    applied = read(response, Applied)
    print_json(response) if as_json else _print(applied)
    if applied.conflicts:
        raise Failure("\n  ".join(_left_to_do(app, session, applied.conflicts)))


def _request(app: App, session: str, request: ApplyRequest) -> bytes:
    path = route("sessions", session, "apply")
    try:
        with progress_of(app, session):
            return app.client.request("POST", path, request, LONG_SILENCE_SECONDS)
    except KeyboardInterrupt:
        note("\nStopped waiting. The work is still being applied, so that none is left half done.")
        raise


def _send_back(
    app: App, session: str, request: ApplyRequest, conflicts: Sequence[ConflictedFile]
) -> ApplyRequest:
    """Has the agent merge them. Gives the request that takes its result."""
    if unmarked := [visible(each.path) for each in conflicts if each.marked is None]:
        raise Failure(
            f"{', '.join(unmarked)} cannot be merged as text, so nothing was changed. "
            "With --merge the rest is applied, and your version is kept"
        )
    # Any file outside the agent's directory is refused, and comes first.
    for each in sorted(conflicts, key=lambda each: not each.session_path.startswith("../")):
        target = route("sessions", session, "files", path=each.session_path, overwrite=True)
        app.client.request("PUT", target, b64decode(each.marked or ""), LONG_SILENCE_SECONDS)
    note(f"Sent {counted(len(conflicts), 'conflicting file')} back to the agent.")
    found, files = app.session(session), "\n".join(f"- {each.session_path}" for each in conflicts)
    prompt = PromptRequest(text=_RESOLVE.format(files=files), command_id=new_command_id())
    accepted = app.reconnecting.call("POST", route("sessions", session, "prompt"), prompt)
    follower = Follower(app, found.id, read(accepted, Accepted).turn_id)
    result = follower.watch(end_of_last_turn(found))
    if result is None or not succeeded(result):
        why = explanation(result) if result else "it has a question"
        raise Failure(f"the agent did not finish the merge, so your checkout is unchanged: {why}")
    resolved = tuple(ResolvedFile(path=each.path, yours=each.yours or "") for each in conflicts)
    return merged(
        request, ApplyRequest(directory=request.directory, on_conflict="refuse", resolved=resolved)
    )


def _offer(command: str, commits: bool) -> None:
    commands = {
        f"{command} --merge": "take it with conflict markers, and settle them yourself",
        f"{command} --send-back": "have the agent merge both sides, and then take it",
    }
    if commits:
        note("Without --commits, the work can come as unstaged changes:")
    print_commands(commands, err=True)


def _print(applied: Applied) -> None:
    for file in applied.files:
        say(f"  {visible(file)}")
    added = f" and added {counted(applied.commits, 'commit')}" if applied.commits else ""
    if applied.files or added:
        say(f"Changed {counted(len(applied.files), 'file')}{added}.")
    elif not applied.conflicts:
        say("Nothing to apply: this checkout lacks none of the session's changes.")
    for notice in applied.notices:
        warn(notice)


def _left_to_do(app: App, session: str, conflicts: Sequence[ConflictedFile]) -> list[str]:
    lines = [f"the work is applied, with {counted(len(conflicts), 'file')} left for you to settle:"]
    unmarked = f"is as you had it; `{app.command_line('diff', session)}` shows the session's change"
    for each in conflicts:
        lines.append(f"{visible(each.path)} {'has conflict markers' if each.yours else unmarked}")
    return lines
