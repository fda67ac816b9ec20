"""Choosing what a ready agent gets next: a prompt, a clear, steering or mail."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from mjolnir.protocol import Json
from mjolnir.protocol.state import MAX_WAKES, JournalState, RunningTurn
from mjolnir.system.pauses import time_left
from mjolnir.worker.acp.agent import RunningAgent
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.turns import preambles
from mjolnir.worker.turns.command_intake import accept_own
from mjolnir.worker.turns.file_records import FileRecorder
from mjolnir.worker.turns.outcome import is_slash_command

if TYPE_CHECKING:
    from mjolnir.protocol.commands import PromptCommand
    from mjolnir.protocol.records import TurnStarted

Sending = Callable[[], None]

_LAST_WAKE = (
    f"Messages have started {MAX_WAKES} turns since the user's last prompt. "
    "Any more will wait for the next one."
)


def dispatch(
    journal: Journal,
    agent: RunningAgent,
    files: FileRecorder,
    takes_preambles: bool,
    instructions: str | None,
    retry_delays_ms: Sequence[int],
) -> Sending | None:
    """Record the next step, if there is one, and return what takes it once that is on disk."""
    state = journal.state
    if state.is_blocked:
        return None
    if state.turn:
        return _steer(journal, agent, state.turn) if agent.steerable else None
    if agent.controls.underway("clear") or seconds_to_retry(state, retry_delays_ms):
        return None
    queue = state.queue
    if not (queue or (takes_preambles and _has_waking_mail(journal))):
        return None
    if not files.is_current():
        return files.start
    command = journal.index.commands[queue[0]] if queue else _wake(journal)
    if command["kind"] == "clear":
        return partial(agent.controls.start, command)
    attached, first = [], []
    if takes_preambles and not is_slash_command(command["text"]):
        attached = [*preambles.pending(journal, "brief"), *preambles.pending(journal, "mail")]
        first = [{"text": instructions}] if instructions and not state.instructed else []
    for preamble in attached:
        preambles.deliver(journal, preamble)
    started: TurnStarted = {"type": "turn_started", "command_id": command["command_id"]}
    journal.append({**started, "instructed": True} if first else started)
    return partial(agent.turns.prompt, command, [*first, *attached])


def seconds_to_retry(state: JournalState, delays_ms: Sequence[int]) -> float:
    """How long the armed retry, if any, has yet to wait."""
    not_before_ms = (retry := state.retry) and retry.not_before_ms
    return time_left(not_before_ms or 0, time.time() * 1000, max(delays_ms, default=0)) / 1000


def _steer(journal: Journal, agent: RunningAgent, turn: RunningTurn) -> Sending | None:
    commands = preambles.pending(journal, "mail") if agent.between_tools else []
    if not commands:
        head = [journal.index.commands[key] for key in journal.state.queue[:1]]
        commands = [command for command in head if _joins(command, journal.state, turn)]
    for command in commands:
        journal.append({"type": "steering", "command_id": command["command_id"]})
    return partial(agent.steer, commands) if commands else None


def _joins(command: Json, state: JournalState, turn: RunningTurn) -> bool:
    return (
        command["kind"] == "prompt"
        and state.commands[command["command_id"]].ordinal > turn.position
        and not command.get("queue")
        and not is_slash_command(command["text"])
    )


def _has_waking_mail(journal: Journal) -> bool:
    mail = preambles.pending(journal, "mail")
    return journal.state.wakes < MAX_WAKES and any(each.get("wake") for each in mail)


def _wake(journal: Journal) -> Json:
    """Mail becomes a prompt only as that is sent, so emptying the queue cannot lose it."""
    mail = preambles.pending(journal, "mail")
    waking: PromptCommand = {
        "kind": "prompt",
        "origin": "mailbox",
        "text": preambles.joined_text(mail),
    }
    prompt = accept_own(journal, preambles.carrying(waking, mail))
    for each in mail:
        journal.end_command(each["command_id"])
    if journal.state.wakes == MAX_WAKES:
        journal.append({"type": "notice", "text": _LAST_WAKE})
    return prompt
