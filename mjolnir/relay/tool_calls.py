"""Carrying out the tool calls that a worker sends, however often it sends each."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from mjolnir.concurrency import Tasks
from mjolnir.model.errors import Refusal
from mjolnir.protocol import Json
from mjolnir.relay.stream_reader import StreamEnded

# From a call to its `text` and `failed`.
Performer = Callable[[Json], Awaitable[Json]]


class ToolCallRunner:
    def __init__(
        self, perform: Performer | None, answer: Callable[[Json], Awaitable[Json]]
    ) -> None:
        self._perform = perform
        self._answer = answer
        self._tasks = Tasks()
        self._taken: set[str] = set()

    def take(self, call: Json) -> None:
        if self._perform is not None and call["id"] not in self._taken:
            self._taken.add(call["id"])
            self._tasks.start("a tool call", self._see_through(self._perform, call))

    async def stop(self) -> None:
        """What is unanswered stays with the worker, for the next link."""
        self._perform = None
        await self._tasks.stop()

    async def _see_through(self, perform: Performer, call: Json) -> None:
        answer = {"call_id": call["id"], **await perform(call)}
        with suppress(Refusal):
            while call["id"] in self._taken:
                with suppress(StreamEnded):
                    await self._answer(answer)
                    self._taken.remove(call["id"])
