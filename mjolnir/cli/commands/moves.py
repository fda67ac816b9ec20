"""`mj move` and `mj move-sources`, which take a live session to another profile or target."""

from collections.abc import Iterator

import click

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import (
    Failure,
    counted,
    note,
    print_json,
    print_reply,
    print_table,
    say,
    warn,
)
from mjolnir.cli.display.question_form import can_ask
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import (
    destination_options,
    exclude_option,
    json_option,
    queue_option,
    yes_option,
)
from mjolnir.cli.sessions.lifecycle import await_settled, note_left_out, place_of
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.errors import Disconnected, OperationFailed, Refused
from mjolnir.client.json_object import if_set, merged, read
from mjolnir.client.lifecycle import shortfall
from mjolnir.client.shapes import MovePreview, MoveRequest, Queue, RetainedSources, SessionView


@session_command(unnamed="only")
@destination_options
@queue_option
@click.option("--prepare", is_flag=True, help="Only check the move, and say what it would do.")
@click.option("--allow-large-transfer", is_flag=True, help="Allow a transfer of 1 GB or more.")
@exclude_option
@click.option("--clear-resources", is_flag=True, help="Drop its container size and mounts.")
@yes_option
@json_option
def move(
    app: App,
    session: str,
    prepare: bool,
    allow_large_transfer: bool,
    exclude: tuple[str, ...],
    clear_resources: bool,
    yes: bool,
    as_json: bool,
    profile_id: str | None,
    target_id: str | None,
    queue: Queue | None,
) -> None:
    """Move a live session to another profile or target.

    It keeps its id, its conversation and its work. Ctrl-C cancels the move.
    """
    request = MoveRequest(
        profile_id=profile_id,
        target_id=target_id,
        queue=queue,
        allow_large_transfer=if_set(allow_large_transfer),
        exclude=if_set(exclude),
        clear_resources=if_set(clear_resources),
    )
    if profile_id is None and target_id is None and not clear_resources:
        raise click.UsageError("Name where it goes with --profile, --target or both.")
    response = app.client.request("POST", app.session_route(session, "move", "preview"), request)
    plan = read(response, MovePreview)
    description = "\n".join(_consequences(plan, queue))
    if prepare:
        return print_reply(response, as_json, description)
    if not yes and can_ask():
        say(description, err=True)
        if plan.queued_prompts and queue is None:
            choices: click.Choice[Queue] = click.Choice(["start", "discard"])
            queue = click.prompt("What of the queue?", type=choices, err=True)
            request = merged(request, MoveRequest(queue=queue))
        click.confirm("Move it?", abort=True, err=True)
    _carry_out(app, plan, request, as_json)
    return None if as_json else say(f"Moved {plan.session_id[:SHORT_ID]} to {place_of(plan)}.")


@session_command(unnamed="refuse")
@click.option("--cleanup", metavar="ID", help="Remove this one for good.")
@yes_option
@json_option
def move_sources(app: App, session: str, cleanup: str | None, yes: bool, as_json: bool) -> None:
    """List or remove the checkouts that a move left behind."""
    if cleanup is None:
        response = app.client.request("GET", app.session_route(session, "move-sources"))
    else:
        if not yes and not can_ask():
            raise click.UsageError("With no terminal to ask at, --cleanup needs --yes.")
        if not yes:
            click.confirm("Remove that checkout for good?", abort=True, err=True)
        path = app.session_route(session, "move-sources", cleanup)
        response = app.client.request("DELETE", path, timeout=LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
    elif sources := read(response, RetainedSources).sources:
        rows = [(each.id, each.target_id, each.directory) for each in sources]
        print_table(rows, ("ID", "TARGET", "DIRECTORY"))
    else:
        note("No checkout is left behind.")


def _consequences(plan: MovePreview, queue: str | None) -> Iterator[str]:
    yield f"Session {plan.session_id[:SHORT_ID]} moves to {place_of(plan)}."
    if plan.keeps_checkout:
        yield "  The checkout stays as it is."
    else:
        yield "  The checkout is rebuilt there, without installed dependencies and caches."
    if plan.hands_off:
        yield "  The new agent is of another kind, so it is handed the conversation as text."
    if plan.interrupts_turn:
        yield "  The running turn is cancelled, and is not sent again."
    if queued := plan.queued_prompts:
        fate = {"start": "to start there", "discard": "to be discarded", None: "to decide on"}
        yield f"  {counted(queued, 'queued prompt')} {fate[queue]}."


def _carry_out(app: App, plan: MovePreview, request: MoveRequest, as_json: bool) -> None:
    session = plan.session_id
    try:
        response = app.client.request("POST", route("sessions", session, "move"), request)
        if as_json:
            print_json(response)
        found = await_settled(app, session)
    except KeyboardInterrupt:
        found = _cancel(app, session)
        if _problem(found, plan):
            warn(f"Cancelled. The session is {found.lifecycle}, with {place_of(found)}.")
            raise
        note("It was too late to cancel.")
    except Disconnected as error:
        look = app.command_line("sessions", session)
        raise Failure(f"{error}\nA move that was accepted goes on; `{look}` shows it.") from None
    if problem := _problem(found, plan):
        raise OperationFailed(problem)
    if not plan.keeps_checkout:
        note_left_out(found.checkpoint)


def _cancel(app: App, session: str) -> SessionView:
    note("\nCancelling the move...")
    try:
        app.reconnecting.call("DELETE", route("sessions", session, "move"))
    except Refused as refusal:
        if refusal.status != 409:  # It has not begun, or it is over.
            raise
    return await_settled(app, session)


def _problem(session: SessionView, plan: MovePreview) -> str | None:
    elsewhere = place_of(session) != place_of(plan)
    reason = shortfall(session, "move", "live")
    return reason or (f"the session is with {place_of(session)}" if elsewhere else None)
