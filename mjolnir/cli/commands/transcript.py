"""`mj transcript` and `mj events`, which print what happened in sessions."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, print_json, say, size
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.errors import Disconnected
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Event, Item, Transcript

ROLES = ("user", "agent", "thought", "tool", "terminal", "plan", "plan_proposal", "system")
_CONVERSATION = tuple(role for role in ROLES if role not in ("tool", "terminal"))


@session_command()
@click.option("--after-seq", type=int, metavar="SEQ", help="Only what changed after this.")
@click.option("--limit", type=int, metavar="N", help="Print one page of this many items.")
@click.option(
    "--role",
    "roles",
    type=click.Choice(ROLES),
    multiple=True,
    help="Repeat for several. The default is all but tool and terminal.",
)
@click.option("--finished-only", is_flag=True, help="Only the agent's messages that are complete.")
@json_option
def transcript(
    app: App,
    session: str,
    after_seq: int | None,
    limit: int | None,
    roles: tuple[str, ...],
    finished_only: bool,
    as_json: bool,
) -> None:
    """Print a session's conversation.

    With --json or --limit this prints one page. Otherwise it prints everything.
    """
    if finished_only and set(roles) - {"agent"}:
        raise click.UsageError("--finished-only gives only agent messages, so takes no other role.")
    choice = {"finished_only": True} if finished_only else {"role": roles or _CONVERSATION}
    items: dict[str, Item] = {}
    while True:
        path = route("sessions", session, "transcript", after_seq=after_seq, limit=limit, **choice)
        response = app.client.request("GET", path)
        if as_json:
            print_json(response)
            return
        page = read(response, Transcript)
        # Pages are in order of last change, and an item that grows meanwhile comes again.
        items |= {item.stable_id: item for item in page.items}
        after_seq = page.next_after_seq
        if limit is not None or not page.items or after_seq >= page.latest_seq:
            break
    for number, item in enumerate(sorted(items.values(), key=lambda item: item.position)):
        mark = " (abandoned)" if item.abandoned else ""
        say(("\n" if number else "") + f"[{item.seq}] {item.role}{mark}", bold=True)
        say(item.text.rstrip("\n"))
        for each in item.attachments or ():
            say(f"Attached: {each.name} ({size(each.bytes)})", dim=True)


@session_command(unnamed="none")
@click.option("--workspace-id", metavar="ID", help="Only this workspace's events.")
@click.option("--after-seq", type=int, metavar="SEQ", help="First replay the events after this.")
@click.option("--json", is_flag=True, expose_value=False, help="Events are always JSON.")
def events(app: App, session: str | None, workspace_id: str | None, after_seq: int | None) -> None:
    """Follow events, one JSON object to a line, until Ctrl-C."""
    path = route(
        "events",
        session_id=None if session is None else app.session(session).id,
        workspace_id=app.workspace_id(workspace_id),
        after_seq=after_seq,
    )
    reason = "the daemon ended the stream"
    try:
        for frame in app.client.stream(path):
            if frame.event == "stream_error":
                reason = f"the stream failed: {frame.data.decode()}"
                break
            print_json(frame.data)
            after_seq = read(frame.data, Event).seq
    except Disconnected as error:
        reason = str(error)
    except KeyboardInterrupt:
        return
    raise Failure(reason + ("" if after_seq is None else f"; go on with --after-seq {after_seq}"))
