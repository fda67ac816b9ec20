"""Seeing a lifecycle operation through: its acceptance is not its completion."""

import json
import time

from mjolnir.cli.app import App
from mjolnir.cli.losses import warn_of_losses
from mjolnir.cli.output import note
from mjolnir.cli.progress import Progress
from mjolnir.client.api import route
from mjolnir.client.errors import OperationFailed, Refused
from mjolnir.client.lifecycle import is_changing, pauses, shortfall
from mjolnir.protocol import Json


def await_rest(app: App, session: str) -> Json:
    """The session, once no operation is under way.

    This looks at the session, because a wait goes on through the turns that are queued.
    """
    progress, pause = Progress(), pauses()
    daemon = app.reconnecting_after(progress.erase)
    try:
        while True:
            found: Json = json.loads(daemon.call("GET", route("sessions", session)))
            if not is_changing(found):
                return found
            progress.show(found.get("progress"))
            time.sleep(next(pause))
    finally:
        progress.erase()


def await_success(app: App, session: str, operation: str, lifecycle: str) -> Json:
    """The session, once the operation has left it in that lifecycle."""
    try:
        found = await_rest(app, session)
    except KeyboardInterrupt:
        look = app.command_line("sessions", session)
        note(f"\nStopped waiting. The {operation} goes on; `{look}` shows how it ends.")
        raise
    warn_of_losses(app, found, found.get("error"))
    if reason := shortfall(found, operation, lifecycle):
        raise OperationFailed(reason)
    return found


def await_removal(app: App, session: str) -> None:
    try:
        found = await_rest(app, session)
    except Refused as refusal:
        if refusal.status == 404:
            return
        raise
    raise OperationFailed(shortfall(found, "destroy", "gone"))


def note_left_out(checkpoint: Json | None) -> None:
    for what in (checkpoint or {}).get("left_out", ()):
        note(f"The recovery copy leaves out {what}.")


def place_of(session: Json) -> str:
    return f"{session['profile_id']} on {session['target_id']}"
