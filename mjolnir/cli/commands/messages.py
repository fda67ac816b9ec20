"""`mj message` and `mj event`, which tell a session something and do not wait."""

import os

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import print_json, print_reply, say
from mjolnir.cli.options.session import is_text, session_command
from mjolnir.cli.options.shared import (
    attach_option,
    command_id_option,
    json_option,
    require_text,
    text_input,
)
from mjolnir.client.api import new_command_id
from mjolnir.client.json_object import read
from mjolnir.client.shapes import AttachmentRequest, EventRequest, MessageReply, MessageRequest


@session_command(is_argument=is_text)
@text_input()
@attach_option
@command_id_option
@json_option
def message(
    app: App,
    session: str,
    text: str | None,
    text_file: str | None,
    attachments: tuple[AttachmentRequest, ...] | None,
    command_id: str | None,
    as_json: bool,
) -> None:
    """Send a message, and do not wait for its turn.

    From your own shell it is a prompt. From inside a session, where MJ_SESSION_ID is set, it is
    labelled as that session's. TEXT may be - for standard input.
    """
    request = MessageRequest(
        text=require_text(text, text_file),
        attachments=attachments,
        request_id=new_command_id() if command_id is None else command_id,
        sender_session_id=os.environ.get("MJ_SESSION_ID") or None,
    )
    response = app.reconnecting.call("POST", app.session_route(session, "message"), request)
    sent = read(response, MessageReply)
    if as_json:
        print_json(response)
    elif (turn := sent.turn_id) is None:
        say("Put the message in the session's mailbox.")
    else:
        say(f"Sent. To wait for it: {app.command_line('wait', sent.session_id)} --turn {turn}")


@session_command(is_argument=is_text)
@text_input()
@click.option("--key", help="Of several events with this key, only the first is delivered.")
@click.option("--wake", is_flag=True, help="Start a turn if the session is idle.")
@json_option
def event(
    app: App,
    session: str,
    text: str | None,
    text_file: str | None,
    key: str | None,
    wake: bool,
    as_json: bool,
) -> None:
    """Put news from outside in a session's mailbox.

    The agent is told that it is untrusted. TEXT may be - for standard input.
    """
    request = EventRequest(
        key=new_command_id() if key is None else key,
        text=require_text(text, text_file),
        wake=wake,
    )
    response = app.reconnecting.call("POST", app.session_route(session, "events"), request)
    print_reply(response, as_json, f"The session has the event {request.key}.")
