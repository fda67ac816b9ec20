"""Waiting for a suspend, resume or other lifecycle operation to finish."""

import time

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import warn_of_losses
from mjolnir.cli.display.output import note
from mjolnir.cli.display.progress import Progress
from mjolnir.client.api import route
from mjolnir.client.errors import OperationFailed, Refused
from mjolnir.client.lifecycle import is_changing, pauses, shortfall
from mjolnir.client.shapes import CheckpointView, MovePreview, SessionView


def await_settled(app: App, session: str) -> SessionView:
    """The session, once no operation is under way.

    This looks at the session, because a wait goes on through the turns that are queued.
    """
    progress, pause = Progress(), pauses()
    daemon = app.new_reconnecting(progress.erase)
    try:
        while True:
            found = daemon.get(route("sessions", session), SessionView)
            if not is_changing(found):
                return found
            progress.show(found.progress)
            time.sleep(next(pause))
    finally:
        progress.erase()


def await_success(app: App, session: str, operation: str, lifecycle: str) -> SessionView:
    """The session, once the operation has left it in that lifecycle."""
    try:
        found = await_settled(app, session)
    except KeyboardInterrupt:
        look = app.command_line("sessions", session)
        note(f"\nStopped waiting. The {operation} goes on; `{look}` shows how it ends.")
        raise
    warn_of_losses(app, found, found.error)
    if reason := shortfall(found, operation, lifecycle):
        raise OperationFailed(reason)
    return found


def await_removal(app: App, session: str) -> None:
    try:
        found = await_settled(app, session)
    except Refused as refusal:
        if refusal.status == 404:
            return
        raise
    raise OperationFailed(shortfall(found, "destroy", "gone"))


def note_left_out(checkpoint: CheckpointView | None) -> None:
    for what in (checkpoint and checkpoint.left_out) or ():
        note(f"The recovery copy leaves out {what}.")


def place_of(session: SessionView | MovePreview) -> str:
    return f"{session.profile_id} on {session.target_id}"
