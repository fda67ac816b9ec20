"""Prompts on their way to the daemon.

Each is on disk before its box is cleared, and until the daemon has answered for it. Its command
id makes it harmless to send again, from this dashboard or the next.
"""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from attrs import asdict, frozen

from mjolnir.cli.files.dashboard_state import read_stored, write_stored
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.shapes import PromptRequest
from mjolnir.dashboard.async_client import RETRY_SECONDS, AsyncClient


@frozen
class Prompt:
    session_id: str
    text: str
    queue: bool
    command_id: str


class Outbox:
    def __init__(self, directory: Path, client: AsyncClient) -> None:
        self._directory = directory
        self._client = client
        self._waiting: dict[Path, Prompt] = {}
        self._added = asyncio.Event()
        for file in sorted(directory.glob("*.json")):
            if stored := read_stored(file):
                self._waiting[file] = Prompt(**stored["prompt"])

    def __len__(self) -> int:
        return len(self._waiting)

    def of(self, session_id: str | None) -> list[Prompt]:
        return [each for each in self._waiting.values() if each.session_id == session_id]

    def add(self, session_id: str, text: str, queue: bool) -> None:
        """Raises OSError if it cannot be kept."""
        prompt = Prompt(session_id, text, queue, uuid4().hex)
        file = self._directory / f"{time.time_ns()}-{prompt.command_id}.json"
        write_stored(file, {"prompt": asdict(prompt)})
        self._waiting[file] = prompt
        self._added.set()

    async def deliver(self, settled: Callable[[Prompt, Refused | None], None]) -> None:
        """For ever. Each session's go in order, and none waits for another session's."""
        senders: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                self._added.clear()
                senders = {name: task for name, task in senders.items() if not task.done()}
                for name in {each.session_id for each in self._waiting.values()} - set(senders):
                    senders[name] = group.create_task(self._deliver_to(name, settled))
                await self._added.wait()

    async def _deliver_to(
        self, session_id: str, settled: Callable[[Prompt, Refused | None], None]
    ) -> None:
        while files := [f for f, each in self._waiting.items() if each.session_id == session_id]:
            refusal = await self._send(self._waiting[files[0]])
            settled(self._waiting.pop(files[0]), refusal)
            files[0].unlink(missing_ok=True)

    async def _send(self, prompt: Prompt) -> Refused | None:
        body = PromptRequest(text=prompt.text, queue=prompt.queue, command_id=prompt.command_id)
        path = route("sessions", prompt.session_id, "prompt")
        while True:
            try:
                await self._client.call("POST", path, body)
                return None
            except ClientError as error:
                if isinstance(error, Refused) and error.status != 503:
                    return error
            await asyncio.sleep(RETRY_SECONDS)
