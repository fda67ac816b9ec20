"""Accepting a command: once only, and with the records that follow from it at once."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.state import GATE_KINDS, MAX_PENDING_MAIL, MAX_QUEUED_PROMPTS
from mjolnir.worker.journal.index import digest
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.turns.endings import end_queued

if TYPE_CHECKING:
    from mjolnir.protocol.commands import Command


# Kind -> field -> its type, and whether it is required. Other fields are journaled unread.
_FIELDS: dict[str, dict[str, tuple[type, bool]]] = {
    "prompt": {
        "text": (str, True),
        "attachments": (list, False),
        "queue": (bool, False),
        "routine": (bool, False),
        "purpose": (str, False),
    },
    "clear": {},
    "interrupt": {"target": (str, False), "spent_budget": (str, False)},
    "clear_queue": {},
    "withdraw": {"target": (str, True)},
    "edit_prompt": {"target": (str, True), "text": (str, True)},
    "barrier": {"purpose": (str, True)},
    "hold": {"purpose": (str, True), "park": (bool, False)},
    "limit": {"purpose": (str, True), "hold": (dict, False)},
    "meter": {"purpose": (str, True)},
    "shell": {"script": (str, True), "purpose": (str, False), "allow_links": (bool, False)},
    "run": {"script": (str, True), "purpose": (str, True)},
    "brief": {"text": (str, True), "attachments": (list, False)},
    "set_config": {"key": (str, True), "value": (str, True)},
    "mail": {"text": (str, True), "attachments": (list, False), "wake": (bool, False)},
    "stop_task": {"task_id": (str, True)},
    "release": {"target": (str, True)},
    "record_files": {},
    "rewind": {
        "native_id": (str, False),
        "fork_at": (dict, False),
        "text": (str, True),
        "point": (dict, True),
        "undo": (dict, False),
    },
}
_OWN_FIELDS = ("origin", "attempt", "not_before_ms")
_REWOUND = "The session was rewound."
_REMOVED = "The prompt was removed from the queue."


def _checked(command: Json) -> Command:
    kind = command.get("kind")
    if not isinstance(kind, str) or kind not in _FIELDS:
        raise WireError("invalid", f"This worker knows no command of kind {kind!r}.")
    if any(name in command for name in _OWN_FIELDS):
        raise WireError("invalid", f"Only the worker sets a command's {', '.join(_OWN_FIELDS)}.")
    for name, (expected, required) in {"command_id": (str, True), **_FIELDS[kind]}.items():
        value = command.get(name)
        if required and value in (None, ""):
            raise WireError("invalid", f"A command of kind {kind} needs {name}.")
        if value is not None and not isinstance(value, expected):
            raise WireError("invalid", f"A command's {name} must be a {expected.__name__}.")
    return cast("Command", command)


def accept_own(journal: Journal, command: Command) -> Json:
    """Accept a command that the worker has written, under a new id."""
    command["command_id"] = f"{command.get('origin', command['kind'])}-{os.urandom(8).hex()}"
    journal.append({"type": "accepted", "command": command, "digest": digest(command)})
    return dict(command)


class CommandIntake:
    """The acceptance of commands, for use inside a transaction, which a refusal undoes."""

    def __init__(
        self, journal: Journal, takes_mail: bool, clearing: Callable[[], list[str]]
    ) -> None:
        """`clearing` gives the queued clears that it is too late to cancel."""
        self._journal = journal
        self._takes_mail = takes_mail
        self._clearing = clearing
        self._consequences: dict[str, Callable[[Json], None]] = {
            "prompt": self._check_queue,
            "clear": self._check_queue,
            "mail": self._check_mailbox,
            "run": self._check_not_running,
            "stop_task": self._check_task,
            "interrupt": self._interrupt,
            "clear_queue": self._clear_queue,
            "withdraw": self._withdraw,
            "edit_prompt": self._edit_prompt,
            "release": self._release,
            "rewind": self._rewind,
        }

    def accept(self, command: Json) -> tuple[int, bool]:
        """The command's ordinal, and whether this is the first time that it is seen."""
        checked = _checked(command)
        command_id, fingerprint = command["command_id"], digest(command)
        if known := self._journal.index.known.get(command_id):
            if known[1] != fingerprint:
                raise WireError("refused", f"The id {command_id!r} belongs to another command.")
            return known[0], False
        ordinal = self._journal.append(
            {"type": "accepted", "command": checked, "digest": fingerprint}
        )
        if consequence := self._consequences.get(command["kind"]):
            consequence(command)
        return ordinal, True

    def _check_queue(self, command: Json) -> None:
        if len(self._journal.state.queue) > MAX_QUEUED_PROMPTS:
            raise WireError("refused", f"{MAX_QUEUED_PROMPTS} prompts are already queued.")

    def _check_mailbox(self, command: Json) -> None:
        if not self._takes_mail:
            raise WireError("refused", "A shell session takes no mail: it would run as a command.")
        if len(self._journal.state.open("mail")) > MAX_PENDING_MAIL:
            raise WireError("refused", f"{MAX_PENDING_MAIL} messages are already in the mailbox.")

    def _check_not_running(self, command: Json) -> None:
        state, name = self._journal.state, command["purpose"]
        if [state.commands[key].purpose for key in state.open("run")].count(name) > 1:
            raise WireError("refused", f"The command {name} is running already.")

    def _check_task(self, command: Json) -> None:
        task_id = command["task_id"]
        if not any(
            task["id"] == task_id and task["can_stop"] for task in self._journal.state.tasks
        ):
            raise WireError("refused", f"The task {task_id!r} has ended, or cannot be stopped.")

    def _interrupt(self, command: Json) -> None:
        if (target := command.get("target") or self._journal.state.starting) in self._queued():
            self._cancel([str(target)], "The prompt was interrupted before it began.")
        elif self._journal.state.retry and not command.get("target"):
            self._cancel(self._journal.state.queue[:1], "The retry was interrupted.")
        self._journal.end_command(command["command_id"])

    def _clear_queue(self, command: Json) -> None:
        self._cancel(self._queued(), _REMOVED)
        self._journal.end_command(command["command_id"])

    def _withdraw(self, command: Json) -> None:
        self._check_queued(command["target"])
        self._cancel([command["target"]], _REMOVED)
        self._journal.end_command(command["command_id"])

    def _edit_prompt(self, command: Json) -> None:
        """The journal's index has already taken the new text, from the acceptance."""
        self._check_queued(command["target"])
        self._journal.end_command(command["command_id"])

    def _rewind(self, command: Json) -> None:
        """The fold has already taken the conversation, from the acceptance."""
        for brief in self._journal.state.open("brief"):
            self._journal.end_command(brief, "cancelled", "requested_cancellation", _REWOUND)
        self._journal.end_command(command["command_id"])

    def _queued(self) -> list[str]:
        return [key for key in self._journal.state.queue if key not in self._clearing()]

    def _check_queued(self, command_id: str) -> None:
        if command_id not in self._queued():
            raise WireError("refused", "That prompt has left the queue.")

    def _cancel(self, ids: list[str], message: str) -> None:
        end_queued(self._journal, ids, "cancelled", "requested_cancellation", message)

    def _release(self, command: Json) -> None:
        if target := self._journal.state.commands.get(command["target"]):
            if target.kind not in (*GATE_KINDS, "limit", "meter", "run"):
                raise WireError("invalid", f"A command of kind {target.kind} cannot be released.")
            self._journal.end_command(command["target"])
        self._journal.end_command(command["command_id"])
