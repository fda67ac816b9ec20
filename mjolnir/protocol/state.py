"""What a journal's records add up to.

The worker and the daemon fold the same records with the same function. So the daemon can always
seed a new worker with what it stored, whatever became of the old one's journal.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mjolnir.protocol import Json

if TYPE_CHECKING:
    from mjolnir.protocol import records
    from mjolnir.protocol.commands import Origin

GATE_KINDS = ("barrier", "hold")
QUEUED_KINDS = ("prompt", "clear")
# While a command of one of these kinds is open, no prompt is sent.
BLOCKING_KINDS = (*GATE_KINDS, "limit", "shell", "set_config")

# The purpose of a hold that the next lifecycle operation releases, whoever made it.
LIFECYCLE_HOLD = "lifecycle"
# Of a hold that lasts while a person runs the agent themselves.
TERMINAL_HOLD = "terminal"
# The purpose of a limit that stands until the daemon has looked at quota and budgets.
UNREVIEWED = "limit_review"
# The purpose of the prompt that continues a turn after a quota stop. It goes before the queue.
QUOTA_RECOVERY = "quota_recovery"
# The purpose of the script that readies a checkout.
SETUP = "setup"

MAX_QUEUED_PROMPTS = 256
MAX_PENDING_MAIL = 256
# How many turns mail may start between two prompts of the user's.
MAX_WAKES = 100


class OpenCommand(NamedTuple):
    """A command that was accepted and has not ended. Its text is kept elsewhere."""

    ordinal: int
    kind: str
    purpose: str | None = None
    origin: Origin | None = None
    attempt: int | None = None
    not_before_ms: int | None = None
    wake: bool | None = None


class RunningTurn(NamedTuple):
    command_id: str
    position: int
    started_at_ms: int


@dataclass(frozen=True)
class JournalState:
    """Never changed in place. A record that changes nothing but the ordinal shares its parts."""

    ordinal: int = 0
    epoch: int = 0
    agent: Literal["starting", "ready", "stopped", "failed"] = "stopped"
    agent_error: str | None = None
    native_id: str | None = None
    # Most agents cannot load a conversation that was never prompted.
    prompted: bool = False
    # The conversation is another session's: the agent must copy it, and never continue it.
    borrowed: bool = False
    commands: Mapping[str, OpenCommand] = field(default_factory=dict)
    turn: RunningTurn | None = None
    elicitations: Mapping[str, Json] = field(default_factory=dict)
    options: Sequence[Json] = field(default_factory=list)
    settings: Mapping[str, str] = field(default_factory=dict)
    tasks: Sequence[Json] = field(default_factory=list)
    tasks_known: bool | None = None
    # What was offered to the running turn -> that turn's command id, once the agent has taken it.
    steered: Mapping[str, str | None] = field(default_factory=dict)
    continuations: int = 0  # Since the user's last prompt.
    wakes: int = 0  # The turns that mail has started since then.
    instructed: bool = False  # The conversation has had the launch's instructions.
    fork_at: Json | None = None  # After a rewind: the `ForkPoint` that the agent is to start from.
    files: Json | None = None  # The last `FilesSnapshot`.
    unrecorded_turn: int | None = None  # The position of one that has ended since then.

    @property
    def queue(self) -> list[str]:
        """The ids of the prompts and clears that wait to be dispatched, next first."""
        running = self.turn and self.turn.command_id
        waiting = [
            key
            for key, command in self.commands.items()
            if command.kind in QUEUED_KINDS and key != running and key not in self.steered
        ]
        return sorted(waiting, key=lambda key: _queue_order(self.commands[key]))

    @property
    def retry(self) -> OpenCommand | None:
        """The retry that is armed and has not started. It is first in the queue."""
        running = self.turn and self.turn.command_id
        for key, command in self.commands.items():
            if command.origin == "retry" and key != running:
                return command
        return None

    @property
    def gates(self) -> list[str]:
        """The ids of the barriers and holds that keep dispatch closed."""
        return [key for key, command in self.commands.items() if command.kind in GATE_KINDS]

    @property
    def is_blocked(self) -> bool:
        return any(command.kind in BLOCKING_KINDS for command in self.commands.values())

    @property
    def starting(self) -> str | None:
        """The id of a prompt that waits only for the files to be recorded."""
        if self.turn or self.agent != "ready" or self.is_blocked or self.retry:
            return None
        return next((key for key in self.queue[:1] if self.commands[key].kind == "prompt"), None)

    @property
    def is_waking(self) -> bool:
        """Whether mail waits only for the files to be recorded, to start a turn."""
        may_start = self.agent == "ready" and not self.is_blocked and self.wakes < MAX_WAKES
        return may_start and any(command.wake for command in self.commands.values())

    def open(self, kind: str) -> list[str]:
        """The ids of the open commands of one kind, oldest first."""
        return [key for key, command in self.commands.items() if command.kind == kind]

    def to_json(self) -> Json:
        return {
            **vars(self),
            "commands": {key: command._asdict() for key, command in self.commands.items()},
            "turn": self.turn and self.turn._asdict(),
        }

    @classmethod
    def from_json(cls, stored: Json) -> JournalState:
        commands = {key: OpenCommand(**value) for key, value in stored["commands"].items()}
        turn = stored["turn"] and RunningTurn(**stored["turn"])
        return cls(**{**stored, "commands": commands, "turn": turn})


def _queue_order(command: OpenCommand) -> tuple[bool, bool]:
    """What finishes an earlier turn goes first."""
    return command.origin != "retry", command.purpose != QUOTA_RECOVERY


def fold(state: JournalState, record: records.Record) -> JournalState:
    """The state after one more record."""
    changes = _CHANGES.get(record["type"])
    # This runs for every record, and `dataclasses.replace` takes several times as long.
    after = object.__new__(JournalState)
    vars(after).update(
        vars(state), ordinal=record["n"], **(changes(state, record) if changes else {})
    )
    return after


def _worker_started(state: JournalState, record: records.WorkerStarted) -> Json:
    return {"epoch": record["epoch"], "agent": "starting", "agent_error": None, "tasks": []}


def _agent_starting(state: JournalState, record: records.AgentStarting) -> Json:
    return {"agent": "starting", "agent_error": None}


def _agent_ready(state: JournalState, record: records.AgentReady) -> Json:
    return {
        "agent": "ready",
        "native_id": record["native_id"],
        "prompted": state.prompted and record["resumed"],
        "instructed": state.instructed and record["resumed"],
        "borrowed": False,
        "fork_at": None,
        "tasks_known": record.get("tasks_known"),
    }


def _agent_stopped(state: JournalState, record: records.AgentStopped) -> Json:
    if record["failed"]:
        return {"agent": "failed", "agent_error": record["message"], "tasks": []}
    return {"agent": "stopped", "tasks": []}


def _accepted(state: JournalState, record: records.Accepted) -> Json:
    command = record["command"]
    fields: Json = {name: command.get(name) for name in OpenCommand._fields[1:]}
    opened = OpenCommand(record["n"], **fields)
    changes: Json = {"commands": {**state.commands, command["command_id"]: opened}}
    if opened.origin == "continuation":
        changes["continuations"] = state.continuations + 1
    elif opened.origin == "mailbox":
        changes["wakes"] = state.wakes + 1
    elif opened.kind == "prompt" and opened.origin is None and not record["command"].get("routine"):
        changes["continuations"] = changes["wakes"] = 0
    elif command["kind"] == "rewind":
        is_known = "native_id" in command
        changes |= {"prompted": is_known, "instructed": state.instructed and is_known}
        changes |= {"native_id": command.get("native_id"), "fork_at": command.get("fork_at")}
    return changes


def _turn_started(state: JournalState, record: records.TurnStarted) -> Json:
    return {
        "turn": RunningTurn(record["command_id"], record["n"], record["at"]),
        "prompted": True,
        "instructed": state.instructed or "instructed" in record,
    }


def _ended(state: JournalState, record: records.TurnEnded | records.CommandEnded) -> Json:
    command_id = record["command_id"]
    commands = {key: value for key, value in state.commands.items() if key != command_id}
    changes = {"commands": commands, **_unsteered(state, record)}
    if state.turn is not None and state.turn.command_id == command_id:
        changes |= {"turn": None, "unrecorded_turn": state.turn.position if state.files else None}
    return changes


def _files_recorded(state: JournalState, record: records.FilesRecorded) -> Json:
    waiting = None if state.unrecorded_turn == record["turn"] else state.unrecorded_turn
    return {"files": record.get("files", state.files), "unrecorded_turn": waiting}


def _steered(state: JournalState, record: records.SteeringOffered | records.Steered) -> Json:
    return {"steered": {**state.steered, record["command_id"]: record.get("into")}}


def _unsteered(
    state: JournalState, record: records.Unsteered | records.TurnEnded | records.CommandEnded
) -> Json:
    return {"steered": {k: v for k, v in state.steered.items() if k != record["command_id"]}}


def _asked(state: JournalState, record: records.Asked) -> Json:
    return {"elicitations": {**state.elicitations, record["request"]["id"]: record["request"]}}


def _answered(state: JournalState, record: records.Answered) -> Json:
    answered = record["elicitation_id"]
    return {"elicitations": {k: v for k, v in state.elicitations.items() if k != answered}}


def _options(state: JournalState, record: records.OptionsOffered) -> Json:
    return {"options": record["options"]}


def _setting(state: JournalState, record: records.SettingApplied) -> Json:
    return {"settings": {**state.settings, record["key"]: record["value"]}}


def _cleared(state: JournalState, record: records.Cleared) -> Json:
    return {"native_id": record["native_id"], "prompted": False, "instructed": False}


def _tasks(state: JournalState, record: records.TasksListed) -> Json:
    return {"tasks": record["tasks"]}


_CHANGES: dict[str, Callable[[JournalState, Any], Json]] = {
    "worker_started": _worker_started,
    "agent_starting": _agent_starting,
    "agent_ready": _agent_ready,
    "agent_stopped": _agent_stopped,
    "accepted": _accepted,
    "turn_started": _turn_started,
    "turn_ended": _ended,
    "command_ended": _ended,
    "asked": _asked,
    "answered": _answered,
    "options": _options,
    "steering": _steered,
    "steered": _steered,
    "unsteered": _unsteered,
    "setting": _setting,
    "cleared": _cleared,
    "tasks": _tasks,
    "files_recorded": _files_recorded,
}
