"""`mj pr` and `prs`, which open a session's pull request and say how it stands."""

import json
from collections.abc import Callable
from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import Failure, note, one_line, print_json, print_table, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import as_dict, given, read
from mjolnir.client.shapes import PullRequestList, PullRequestView


@session_command(unnamed="only")
@click.option("--title", help="By default it is drawn from the work, as the body is.")
@click.option("--body", metavar="TEXT", help="The pull request's description.")
@click.option("--base", metavar="NAME", help="By default, the branch that the session began on.")
@click.option("--branch", metavar="NAME", help="What to push to. By default, mj/ID.")
@click.option("--merge/--no-merge", default=None, help="Merge it once it is green and approved.")
@click.option("--squash/--no-squash", default=None, help="Make that merge one commit.")
@click.option(
    "--rounds",
    type=click.IntRange(0),
    help="How often it may go back to its agent. The default is 3.",
)
@click.option("--wait", is_flag=True, help="Wait until it is green, or with --merge, merged.")
@json_option
def pr(app: App, /, session: str, wait: bool, as_json: bool, **asked: Any) -> None:
    """Push a session's work, and open or update its pull request. Prints the URL.

    The daemon then follows it, and gives failed checks and review comments to the agent.
    It exits with 1 if the work was not pushed, or if what --wait awaits needs you first.
    """
    path = route("sessions", session, "pull-request")
    pull = read(app.reconnecting.create(path, given(**asked)), PullRequestView)
    try:
        pull = _follow(app, pull, _is_on_its_way if wait else _is_being_pushed, as_json)
    except KeyboardInterrupt:
        note(f"\nStopped waiting. It goes on, and `{app.command_line('prs')}` shows it.")
        raise
    if as_json:
        print_json(json.dumps(as_dict(pull)).encode())
    elif pull.url:
        say(one_line(pull.url, 2000))
    is_cut_short = pull.state == "merged" and pull.reason
    if pull.state in ("waiting", "closed", "failed", "cancelled") or is_cut_short:
        raise Failure(one_line(pull.reason or pull.state, 2000))


@session_command(unnamed="none")
@click.option("--cancel", is_flag=True, help="Stop following the session's. It stays open.")
@json_option
def prs(app: App, session: str | None, cancel: bool, as_json: bool) -> None:
    """Show the pull requests that are followed, and those that have lately ended."""
    if cancel:
        if not session:
            raise click.UsageError("--cancel needs a session.")
        app.client.request("DELETE", route("sessions", session, "pull-request"))
    response = app.client.request("GET", route("pull-requests", session_id=session))
    if as_json:
        print_json(response)
    elif found := read(response, PullRequestList).pull_requests:
        rows = ((each.session_id[:SHORT_ID], each.url or "-", _in_words(each)) for each in found)
        print_table(rows, ("SESSION", "PULL REQUEST", "STATE"))
    else:
        note(f"There are no pull requests. Open one with: {app.command_line('pr')}")


def _is_being_pushed(pull: PullRequestView) -> bool:
    return pull.state in ("pushing", "fixing")


def _is_on_its_way(pull: PullRequestView) -> bool:
    is_to_be_merged = pull.merge and pull.state == "ready"
    return pull.state in ("pushing", "checking", "fixing") or is_to_be_merged


def _follow(
    app: App, pull: PullRequestView, goes_on: Callable[[PullRequestView], bool], is_quiet: bool
) -> PullRequestView:
    said, revision = None, None
    while True:
        if said != (words := _in_words(pull)) and not is_quiet and goes_on(pull):
            note(said := words)
        if not goes_on(pull):
            if not is_quiet and pull.state in ("ready", "merged"):
                note(words)
            return pull
        path = route("pull-requests", session_id=pull.session_id, after_revision=revision)
        found = app.reconnecting.get(path, PullRequestList)
        by_id = {each.pull_request_id: each for each in found.pull_requests}
        pull, revision = by_id[pull.pull_request_id], found.revision


def _in_words(pull: PullRequestView) -> str:
    reason, commit = pull.reason, (pull.merge_commit or "")[:SHORT_ID]
    words = {
        "pushing": f"pushing {pull.branch}",
        "checking": reason or "waiting for its checks",
        "fixing": f"back with the agent, round {pull.rounds} of {pull.max_rounds}: {reason}",
        "waiting": f"needs you: {reason}",
        "merged": f"merged into {pull.base} as {commit}",
        "failed": f"not opened: {reason}",
    }.get(pull.state, reason or pull.state)
    return one_line(f"{words} (held up: {pull.outage})" if pull.outage else words, 600)
