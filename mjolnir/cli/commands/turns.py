"""`mj prompt`, `wait` and `interrupt-turn`."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation, measures, succeeded, warn_of_losses
from mjolnir.cli.display.output import Failure, note, print_json, print_reply, say
from mjolnir.cli.options.budgets import explaining_holds
from mjolnir.cli.options.session import has_status, is_text, session_command
from mjolnir.cli.options.shared import (
    attach_option,
    command_id_option,
    json_option,
    require_text,
    text_input,
)
from mjolnir.cli.time_limit import OutOfTime, time_limit
from mjolnir.client.api import new_command_id, route
from mjolnir.client.errors import Disconnected
from mjolnir.client.json_object import if_set, read
from mjolnir.client.shapes import (
    AttachmentRequest,
    InterruptRequest,
    PromptRequest,
    WaitOptions,
    WaitReply,
    WaitRequest,
)

timeout_option = click.option(
    "--timeout",
    type=int,
    metavar="SECONDS",
    help="Give up after 1 to 3600 seconds (600) in all. A turn goes on.",
)
return_on_input_option = click.option(
    "--return-on-input", is_flag=True, help="Also stop waiting when the agent asks a question."
)


@session_command(is_argument=is_text)
@text_input()
@attach_option
@click.option("--queue", is_flag=True, help="Never join a running turn: always wait for it to end.")
@command_id_option
@timeout_option
@return_on_input_option
@json_option
def prompt(
    app: App,
    session: str,
    text: str | None,
    text_file: str | None,
    attachments: tuple[AttachmentRequest, ...] | None,
    queue: bool,
    command_id: str | None,
    timeout: int | None,
    return_on_input: bool,
    as_json: bool,
) -> None:
    """Send a prompt and wait for its turn to end.

    TEXT may be - for standard input. The agent's last message is printed.
    """
    if command_id is None:
        command_id = new_command_id()
    request = PromptRequest(
        text=require_text(text, text_file),
        attachments=attachments,
        command_id=command_id,
        queue=if_set(queue),
    )
    limits = WaitOptions(timeout_secs=if_set(timeout), return_on_input=if_set(return_on_input))
    try:
        with time_limit(timeout), explaining_holds(app, session):
            response = app.reconnecting.prompt(session, request, limits)
    except (Disconnected, OutOfTime) as error:
        raise Failure(
            f"{error}\nThe prompt may have been accepted. "
            f"Sending it again with --command-id {command_id} cannot run it twice."
        ) from None
    except KeyboardInterrupt:
        note(f"\nStopped waiting. To wait again: {app.command_line('wait', session)}")
        raise
    _report(app, response, as_json)


@session_command()
@click.option("--turn", type=int, metavar="ID", help="Wait for this turn alone.")
@timeout_option
@return_on_input_option
@json_option
def wait(
    app: App,
    session: str,
    turn: int | None,
    timeout: int | None,
    return_on_input: bool,
    as_json: bool,
) -> None:
    """Wait until a session settles, or one turn ends."""
    request = WaitRequest(
        turn_id=turn, timeout_secs=if_set(timeout), return_on_input=if_set(return_on_input)
    )
    with time_limit(timeout), explaining_holds(app, session):
        response = app.reconnecting.wait(session, request)
    _report(app, response, as_json)


@session_command(unnamed="only", prefer=has_status("working", "waiting", "starting"))
@click.option("--turn", type=int, metavar="ID", help="Cancel this turn, and never a later one.")
@json_option
def interrupt_turn(app: App, session: str, turn: int | None, as_json: bool) -> None:
    """Cancel the running turn and keep the session."""
    path = route("sessions", session, "interrupt-turn")
    response = app.client.request("POST", path, InterruptRequest(turn_id=turn))
    print_reply(response, as_json, "Asked the agent to stop its turn.")


def _report(app: App, response: bytes, as_json: bool) -> None:
    result = read(response, WaitReply)
    if as_json:
        print_json(response)
    elif message := result.final_message:
        say(message, nl=not message.endswith("\n"))
    warn_of_losses(app, result.session, None if succeeded(result) else explanation(result))
    if not succeeded(result):
        raise Failure(f"outcome {result.outcome}: {explanation(result)}")
    if as_json:
        return
    turn = [] if result.turn_id is None else [f"turn {result.turn_id}"]
    note(", ".join([result.outcome, *turn, *measures(result)]))
    if pending := result.pending_elicitations:
        from mjolnir.cli.display.question_text import describe_all

        say(describe_all(app, result.session.id, pending), err=True)
