"""Recording the end of a turn, and of all that ends with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mjolnir.protocol.outcomes import Unsuccessful, turn_ended, unanswered
from mjolnir.worker.journal.writer import Journal

if TYPE_CHECKING:
    from mjolnir.protocol.records import TurnEnding

_IN_DOUBT = "It was sent during a turn, and the agent never confirmed it. It is not sent again."


def end_turn(journal: Journal, command_id: str, ending: TurnEnding) -> None:
    journal.append(turn_ended(command_id, ending))
    end_steered(journal, ending)


def end_steered(journal: Journal, ending: TurnEnding) -> None:
    """End what was offered to a turn that has ended like this."""
    shared = ending.copy()
    shared.pop("usage", None)
    for command_id, turn_id in journal.state.steered.items():
        if turn_id:
            journal.append({**turn_ended(command_id, shared), "steered_into": turn_id})
        else:
            end_in_doubt(journal, command_id, ending["outcome"].get("reason", "runtime_failure"))


def end_in_doubt(journal: Journal, command_id: str, reason: str) -> None:
    """End a prompt or mail that the agent may or may not have taken."""
    command = journal.index.commands[command_id]
    if command["kind"] == "mail":
        journal.append({"type": "notice", "text": f"{command['text']}\n\n{_IN_DOUBT}"})
        journal.end_command(command_id, "failed", reason, _IN_DOUBT)
    else:
        end_queued(journal, [command_id], "interrupted", reason, _IN_DOUBT)


def end_queued(
    journal: Journal, ids: list[str], kind: Unsuccessful, reason: str, message: str
) -> None:
    """End prompts and clears that will not be dispatched."""
    for command_id in ids:
        if journal.state.commands[command_id].kind == "prompt":
            journal.append(turn_ended(command_id, unanswered(kind, reason, message)))
        else:
            journal.end_command(command_id, kind, reason, message)
