"""The commands that a ready agent carries out beside its turns: set_config, clear and stop_task."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from mjolnir.protocol import Json
from mjolnir.protocol.outcomes import Unsuccessful
from mjolnir.worker.acp.agent_log import AgentLog
from mjolnir.worker.acp.background_tasks import STOP_METHOD, BackgroundTasks
from mjolnir.worker.acp.handshake import Handshake, OpenedConversation
from mjolnir.worker.acp.requests import (
    AgentRequests,
    RequestFailed,
    RequestRefused,
    RequestTimedOut,
)
from mjolnir.worker.acp.updates import Updates
from mjolnir.worker.journal.writer import Journal

_MESSAGE_CHARACTERS = 4000


class AgentControls:
    """The agent's current conversation, and the commands that change it or its tasks."""

    def __init__(
        self,
        journal: Journal,
        calls: AgentRequests,
        handshake: Handshake,
        updates: Updates,
        tasks: BackgroundTasks,
        agent_log: AgentLog,
        on_ended: Callable[[], None],
    ) -> None:
        self._journal = journal
        self._calls = calls
        self._handshake = handshake
        self._updates = updates
        self._tasks = tasks
        self._agent_log = agent_log
        self._on_ended = on_ended
        self._underway: dict[str, asyncio.Task[None]] = {}
        self._work: dict[str, Callable[[OpenedConversation, Json], Awaitable[None]]] = {
            "set_config": self._set_config,
            "clear": self._clear,
            "stop_task": self._stop_task,
        }
        self.conversation: OpenedConversation | None = None
        self.retired: set[str] = set()  # The ids of the conversations that were cleared.

    def underway(self, kind: str) -> list[str]:
        return [key for key in self._underway if self._journal.state.commands[key].kind == kind]

    def use(self, conversation: OpenedConversation) -> None:
        self.conversation = conversation
        for notice in conversation.notices:
            self._updates.notice(notice)
        self._updates.follow(conversation.settings)

    def catch_up(self) -> None:
        """Start what need not wait for the queue. Settings change one at a time, in order."""
        state = self._journal.state
        ready = state.open("stop_task")
        if not self.underway("clear"):
            ready += state.open("set_config")[:1]
        for command_id in ready:
            if command_id not in self._underway:
                self.start(self._journal.index.commands[command_id])

    def start(self, command: Json) -> None:
        task = self._underway[command["command_id"]] = asyncio.ensure_future(self._run(command))
        task.add_done_callback(lambda task: task.cancelled() or task.result())

    def abandon(self) -> None:
        """The agent is going. What it was doing stays open, and is harmless to do again."""
        while self._underway:
            self._underway.popitem()[1].cancel()

    async def _run(self, command: Json) -> None:
        assert self.conversation
        command_id = command["command_id"]
        try:
            await self._work[command["kind"]](self.conversation, command)
        except RequestFailed as failure:
            rejected = command["kind"] == "set_config" and isinstance(failure, RequestRefused)
            reason = "timed_out" if isinstance(failure, RequestTimedOut) else "command_failed"
            message = self._agent_log.redact(str(failure))[:_MESSAGE_CHARACTERS]
            outcome: Unsuccessful = "rejected" if rejected else "failed"
            self._journal.end_command(command_id, outcome, reason, message)
        else:
            self._journal.end_command(command_id)
        del self._underway[command_id]
        self._on_ended()

    async def _set_config(self, conversation: OpenedConversation, command: Json) -> None:
        settings, chosen = conversation.settings, self._journal.state.settings
        await settings.set(command["key"], command["value"])
        if command["key"] == "model" and "effort" in chosen:
            # Some agents reset the effort with the model, and the next start would bring it back.
            for notice in await settings.restore({"effort": chosen["effort"]}):
                self._updates.notice(notice)
        self._updates.publish_options()
        self._journal.append({"type": "setting", "key": command["key"], "value": command["value"]})

    async def _clear(self, old: OpenedConversation, command: Json) -> None:
        """The old conversation is closed last, so that a failure leaves it usable."""
        new = await self._handshake.new(self._journal.state)
        if new.native_id != old.native_id:
            self.retired.add(old.native_id)
            await self._handshake.close(old.native_id)
        self._tasks.forget_all()
        self._journal.append({"type": "cleared", "native_id": new.native_id})
        self.use(new)
        for command_id in self._journal.state.open("brief"):
            message = "The conversation was cleared."
            self._journal.end_command(command_id, "cancelled", "requested_cancellation", message)

    async def _stop_task(self, conversation: OpenedConversation, command: Json) -> None:
        params = {"sessionId": conversation.native_id, "asyncTaskId": command["task_id"]}
        if (await self._calls.call(STOP_METHOD, params)).get("stopped") is not True:
            raise RequestRefused("The agent did not stop the task.")
