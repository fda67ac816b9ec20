"""From journal records to transcript items, turns and events. Pure."""

import re
from collections.abc import Iterable
from typing import Any

from attrs import Factory, define, evolve

from mjolnir.harnesses.rate_limits import OTHER_WINDOW
from mjolnir.model import codec
from mjolnir.model.attachments import AttachedFile, attached_to, described, image_in, without_images
from mjolnir.model.conversation import Conversation, OpenMessage, RunningTool
from mjolnir.model.events import EventType, NewEvent, command_ended, session_fault
from mjolnir.model.history import LastRewind, Point
from mjolnir.model.holds import Hold
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.model.spend import ReportedTurn, TurnReport
from mjolnir.model.transcript import Role, TranscriptPart, answer_text, proposed_plan, question_text
from mjolnir.model.turn_reports import report_of, report_of_cost, report_so_far
from mjolnir.model.turns import Turn
from mjolnir.model.usage import ProviderCost
from mjolnir.protocol import Json, records
from mjolnir.protocol.commands import RewindCommand
from mjolnir.protocol.state import SETUP, fold

_MAX_RUNNING_TOOLS = 64
_LINE_CHARACTERS = 120
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FINAL_TOOL_STATUSES = ("completed", "failed")
_FROM_THE_AGENT = ("agent_ready", "turn_started", "text", "tool", "plan", "context", "asked")


class Gap(Exception):
    """A record does not follow the last one that was stored."""


@define
class Changes:
    """What one transaction must store for a batch of records."""

    conversation: Conversation
    accepted: list[records.Accepted] = Factory(list)
    ended: list[records.TurnEnded | records.CommandEnded] = Factory(list)
    parts: list[TranscriptPart] = Factory(list)
    turns: list[Turn] = Factory(list)
    spend: list[ReportedTurn] = Factory(list)
    events: list[NewEvent] = Factory(list)
    # Prompts that will not reach the agent though nobody withdrew them.
    unsent: list[Turn] = Factory(list)
    images: list[AttachedFile] = Factory(list)
    # All of the agent's slash commands, if they have changed.
    slash_commands: list[Json] | None = None
    points: list[Point] = Factory(list)
    recorded: list[records.FilesRecorded] = Factory(list)


def project(conversation: Conversation, batch: Iterable[records.Record]) -> Changes:
    changes = Changes(conversation)
    for record in batch:
        cursor = changes.conversation.cursor
        if record["n"] != cursor + 1:
            raise Gap(f"the worker sent record {record['n']} after record {cursor}")
        _Step(changes, record).apply(record)
    return changes


class _Step:
    """Applies one record. Its handlers see the state as it was before the record."""

    def __init__(self, changes: Changes, record: records.Record) -> None:
        self._changes = changes
        self._before = changes.conversation
        self._ordinal: int = record["n"]
        self._at: int = record["at"]
        self._updates: dict[str, Any] = {}

    def apply(self, record: records.Record) -> None:
        kind = record["type"]
        # A newer worker's records, like those that only the fold reads, have no handler.
        if handler := getattr(self, f"_on_{kind}", None):
            handler(record)
        if kind in _FROM_THE_AGENT:
            self._updates["last_activity_at_ms"] = self._at
        state = fold(self._before.state, record)
        if state.queue != self._before.state.queue:
            self._updates["queue_changed_at"] = self._ordinal
        self._changes.conversation = evolve(
            self._before, state=state, updated_at_ms=self._at, **self._updates
        )

    def _on_accepted(self, record: records.Accepted) -> None:
        self._changes.accepted.append(record)
        command = record["command"]
        if command["kind"] in ("prompt", "clear", "clear_queue", "interrupt"):
            self._updates["quota_recovery"] = None
        if command["kind"] == "prompt" and not (command.get("origin") or command.get("routine")):
            self._updates["prompted_at_ms"] = self._at
        if command["kind"] == "edit_prompt":
            self._updates["queue_changed_at"] = self._ordinal
        if command["kind"] == "limit" and (hold := command.get("hold")):
            self._updates.update(hold=codec.from_json(hold, Hold), hold_id=command["command_id"])
            self._emit("held", command_id=command["command_id"], hold=hold)
        if command["kind"] == "shell" and command.get("purpose") == SETUP:
            self._updates["setup_error"] = None
        if command["kind"] == "rewind":
            self._rewind(command)

    def _rewind(self, command: RewindCommand) -> None:
        point, text = codec.from_json(command["point"], Point), command["text"]
        undo = codec.from_json(command["undo"], Point) if "undo" in command else None
        abandoned = (*point.abandoned, (point.position, self._ordinal))
        self._add_item("system", text=text, fields={"divider": "rewound", "abandoned": abandoned})
        self._updates.update(
            abandoned=abandoned,
            cleared_at=point.cleared_at,
            last_message_id=point.message_id,
            last_rewind=LastRewind(command["command_id"], self._ordinal, undo),
            quota_recovery=None,
            context=(0, 0),
        )

    def _on_files_recorded(self, record: records.FilesRecorded) -> None:
        if record["turn"] and "files" in record:
            self._changes.recorded.append(record)

    def _on_command_ended(self, record: records.CommandEnded) -> None:
        command = self._before.state.commands[record["command_id"]]
        self._changes.ended.append(record)
        if command.kind == "mail":
            self._updates["last_asked"] = self._ordinal
        if command.kind == "shell":
            self._close_message()
        if command.kind == "shell" and command.purpose == SETUP:
            self._updates.update(setup_line=None, setup_error=record.get("message"))
        self._changes.events.append(
            command_ended(
                self._at,
                "worker",
                record["command_id"],
                command.kind if command.kind == "run" else command.purpose or command.kind,
                record["outcome"],
                record.get("reason"),
                record.get("message"),
            )
        )

    def _on_turn_started(self, record: records.TurnStarted) -> None:
        command_id = record["command_id"]
        command = self._before.state.commands[command_id]
        origin = {"origin": command.origin} if command.origin else None
        if command.origin == "retry":
            self._add_item("system", text=f"Retry {command.attempt}.", fields=origin)
        else:
            role: Role = "system" if command.origin == "agent" else "user"
            self._add_item(role, text_of=command_id, fields=origin)
        if command.origin in (None, "mailbox"):
            self._updates["last_asked"] = self._ordinal
        self._changes.points.append(self._before.point(self._ordinal))
        self._updates["last_message_id"] = None
        self._updates["turn_count"] = self._before.turn_count + 1
        self._updates["quota_recovery"] = None
        self._emit("turn_started", turn=self._started(command_id) | (origin or {}))

    def _on_steered(self, record: records.Steered) -> None:
        command_id = record["command_id"]
        self._updates["last_asked"] = self._ordinal
        into = {"steered_into": record["into"]}
        self._add_item("user", text_of=command_id, fields=into)
        self._emit("turn_started", turn=self._started(command_id) | into)

    def _started(self, command_id: str) -> Json:
        return {
            "command_id": command_id,
            "accepted_ordinal": self._before.state.commands[command_id].ordinal,
            "turn_start_position": self._ordinal,
            "started_at_ms": self._at,
        }

    def _on_turn_ended(self, record: records.TurnEnded) -> None:
        turn = self._ended_turn(record)
        self._changes.ended.append(record)
        self._changes.turns.append(turn)
        is_the_users = self._before.state.commands[turn.command_id].origin is None
        if is_the_users and turn.number is None and turn.outcome.kind != "cancelled":
            self._changes.unsent.append(turn)
        if turn.steered_into is None:
            self._updates["last_turn"] = turn
            self._note_recovery(turn)
        if turn.is_metered:
            self._updates["usage"] = self._before.usage.including(turn)
            began = turn.started_at_ms or self._at
            self._note_spend(turn.accepted_ordinal, began, report_of(turn, self._before))
            self._updates["last_activity_at_ms"] = self._at
            self._close_turn_in_transcript(turn)
        elif turn.outcome.kind == "rejected":
            self._updates["last_asked"] = self._ordinal
            self._add_item("system", text=f"Prompt rejected: {turn.outcome.message}")
        if turn.outcome.kind == "input_required" and turn.is_metered:
            self._emit("input_required", turn_id=turn.accepted_ordinal)
        shown = codec.to_json(turn)
        del shown["evidence"]
        self._emit("turn_ended", turn=shown)

    def _note_recovery(self, turn: Turn) -> None:
        self._updates["quota_recovery"] = recovery = turn.quota_recovery
        if recovery is None:
            return
        reported = self._before.quota.windows if self._before.quota else ()
        spent = QuotaWindow(100, OTHER_WINDOW, recovery.reset_at_ms // 1000)
        if not any(w.used_percent >= 100 and w.resets_at == spent.resets_at for w in reported):
            self._updates["quota"] = Quota((spent,), self._at // 1000)

    def _ended_turn(self, record: records.TurnEnded) -> Turn:
        state, host = self._before.state, self._before.last_turn
        retry = state.commands.get(record.get("retried_as", ""))
        known = {
            "accepted_ordinal": state.commands[record["command_id"]].ordinal,
            "completed_ordinal": self._ordinal,
            "completed_at_ms": self._at,
            "retried_as": retry.ordinal if retry else None,
        }
        if state.turn is not None and state.turn.command_id == record["command_id"]:
            known["number"] = self._before.turn_count
            known["turn_start_position"] = state.turn.position
            known["started_at_ms"] = state.turn.started_at_ms
        elif host is not None and host.command_id == record.get("steered_into"):
            shared = ("number", "turn_start_position", "started_at_ms", "retried_as", "diagnostic")
            known |= {name: codec.to_json(getattr(host, name)) for name in shared}
        return codec.from_json({**record, **known}, Turn)

    def _close_turn_in_transcript(self, turn: Turn) -> None:
        self._close_message()
        if turn.outcome.succeeded:
            return
        for tool in self._before.running_tools.values():
            if tool.ordinal > (turn.turn_start_position or 0):
                self._add_part(tool.stable_id, "tool", fields={"status": "interrupted"})
        self._updates["running_tools"] = {}
        outcome = codec.to_json(turn.outcome)
        text = f"Turn {turn.outcome.kind}: {turn.explanation}"
        self._add_item("system", text=text, fields={"outcome": outcome})

    def _on_cleared(self, record: records.Cleared) -> None:
        self._add_item("system", text="Context cleared.", fields={"divider": "context_cleared"})
        self._updates.update(cleared_at=self._ordinal, context=(0, 0))

    def _on_text(self, record: records.TextChunk) -> None:
        role, message_id = record["role"], record.get("message_id")
        message = self._before.open_message
        if message is None or (message.role, message.message_id) != (role, message_id):
            self._close_message()
            # Outside a turn nothing would ever close the message, so it is never called open.
            streaming = self._before.state.turn is not None
            message = OpenMessage(f"{role}:{self._ordinal}", role, message_id, streaming)
            self._updates["open_message"] = message
            if role == "agent" and message_id:
                self._updates["last_message_id"] = message_id
        self._add_part(message.stable_id, role, streaming=message.streaming, text=record["text"])
        script = self._before.state.commands.get(message_id or "") if role == "terminal" else None
        if script and script.purpose == SETUP and (line := _last_line(record["text"])):
            self._updates["setup_line"] = line

    def _on_image(self, record: records.AgentImage) -> None:
        if (message := self._before.open_message) and (image := image_in(record["data"])):
            self._changes.images.append(image)
            self._add_part(
                message.stable_id,
                message.role,
                streaming=message.streaming,
                attachments=described([image]),
            )

    def _on_tool(self, record: records.ToolUpdate) -> None:
        images: list[AttachedFile] = []
        call_id, fields = record["tool_call_id"], without_images(record["fields"], images)
        self._changes.images += images
        running = dict(self._before.running_tools)
        # Some agents number their calls afresh in each turn.
        stable_id = f"tool:{self._before.turn_count}:{call_id}"
        tool = running.pop(call_id, None) or RunningTool(stable_id, self._ordinal, self._at)
        is_new = tool.ordinal == self._ordinal
        status = fields.get("status")
        is_afterthought = is_new and status is None and "title" not in fields
        if status not in _FINAL_TOOL_STATUSES and not is_afterthought:
            running[call_id] = tool
        self._updates["running_tools"] = dict(list(running.items())[-_MAX_RUNNING_TOOLS:])
        self._close_message()
        self._add_part(
            tool.stable_id,
            "tool",
            fields=fields,
            repeats=record.get("repeats"),
            attachments=described(images),
        )
        if plan := proposed_plan(fields):
            proposal = {"plan": plan}
            self._add_part(f"proposal:{tool.stable_id}", "plan_proposal", fields=proposal)

    def _on_plan(self, record: records.PlanUpdate) -> None:
        self._close_message()
        entries = {"entries": record["entries"]}
        self._add_part(f"plan:{self._before.turn_count}", "plan", fields=entries)

    def _on_notice(self, record: records.TranscriptNotice) -> None:
        self._add_item("system", text=record["text"], attachments=attached_to(record))

    def _on_commands(self, record: records.CommandsOffered) -> None:
        self._changes.slash_commands = record["commands"]

    def _on_agent_starting(self, record: records.AgentStarting | records.WorkerStarted) -> None:
        # The next agent may be of another kind, which offers none.
        self._changes.slash_commands = []

    def _on_context(self, record: records.ContextUsed) -> None:
        self._updates["context"] = (record["used"], record["size"])
        if windows := record.get("quota"):
            reading = {"windows": windows, "sampled_at": self._at // 1000}
            self._updates["quota"] = codec.from_json(reading, Quota)
        if cost := record.get("cost"):
            observed = ProviderCost(cost["amount"], cost["currency"], self._at)
            self._updates["usage"] = evolve(self._before.usage, provider_session_cost=observed)
            self._note_spend_so_far(report_of_cost(observed, self._before))

    def _on_spent(self, record: records.Spent) -> None:
        self._note_spend_so_far(report_so_far(record["models"]))

    def _note_spend_so_far(self, report: TurnReport | None) -> None:
        if report and (turn := self._before.state.turn) and self._before.turn_id:
            self._note_spend(self._before.turn_id, turn.started_at_ms, report)

    def _note_spend(self, turn_id: int, began: int, report: TurnReport | None) -> None:
        self._changes.spend.append(ReportedTurn(turn_id, began, self._at, report))
        self._updates["last_spend"] = self._ordinal

    def _on_asked(self, record: records.Asked) -> None:
        request = record["request"]
        self._add_item("system", text=question_text(request), fields={"asked": request["id"]})
        self._emit("input_required", turn_id=self._before.turn_id, request=record["request"])

    def _on_answered(self, record: records.Answered) -> None:
        text = answer_text(record["action"], record.get("answer"))
        self._add_item("system", text=text, fields={"answered": record["elicitation_id"]})
        self._emit(
            "input_resolved",
            elicitation_id=record["elicitation_id"],
            turn_id=self._before.turn_id,
            action=record["action"],
        )

    def _on_agent_stopped(self, record: records.AgentStopped) -> None:
        reason = record["reason"]
        if record["failed"] or reason == "runtime_failure":
            self._changes.events.append(session_fault(self._at, reason, record["message"]))

    def _on_worker_started(self, record: records.WorkerStarted) -> None:
        self._on_agent_starting(record)
        state = self._before.state
        if state.epoch == record["epoch"]:
            message = "The session's worker stopped unexpectedly, and was started again."
            self._changes.events.append(session_fault(self._at, "worker_restarted", message))

    def _add_item(self, role: Role, **content: Any) -> None:
        self._close_message()
        self._add_part(f"{role}:{self._ordinal}", role, **content)

    def _close_message(self) -> None:
        message = self._updates.get("open_message", self._before.open_message)
        if message is not None and message.streaming:
            self._add_part(message.stable_id, message.role)
        self._updates["open_message"] = None

    def _add_part(self, stable_id: str, role: Role, **content: Any) -> None:
        self._changes.parts.append(
            TranscriptPart(stable_id, role, self._ordinal, self._at, **content)
        )

    def _emit(self, event_type: EventType, **data: object) -> None:
        self._changes.events.append(NewEvent(event_type, self._at, data))


def _last_line(output: str) -> str:
    lines = _ESCAPE.sub("", output.rstrip()[-1000:]).strip().splitlines()
    return lines[-1].strip()[:_LINE_CHARACTERS] if lines else ""
