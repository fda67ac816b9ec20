"""The blocking client, for Textual's event loop."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from contextlib import aclosing, suppress
from threading import Semaphore, Thread
from typing import TypeVar

from mjolnir.client.api import LONG_SILENCE_SECONDS, Body, Client, OpenResponse, new_command_id
from mjolnir.client.errors import ClientError, Disconnected
from mjolnir.client.http import ServerEvent, frames
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.shapes import Created, CreateRequest, ForkRequest, ImportRequest

T = TypeVar("T")

RETRY_SECONDS = 0.5
_FRAMES_IN_HAND = 256


async def in_thread(function: Callable[[], T]) -> T:
    """Unlike asyncio's own threads, this one does not hold up quitting."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(function())
            except Exception as error:
                result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)


class AsyncClient:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._unanswered: dict[str, str] = {}

    async def get(self, path: str, shape: type[T]) -> T:
        return await in_thread(lambda: self._client.get(path, shape, LONG_SILENCE_SECONDS))

    async def post(self, path: str, body: Body, shape: type[T]) -> T:
        return read(await self.call("POST", path, body), shape)

    async def create(self, path: str, body: CreateRequest | ForkRequest | ImportRequest) -> Created:
        """Makes a session. If no answer came, asking for the same again makes no second one."""
        key = json.dumps([path, body])
        command_id = self._unanswered.setdefault(key, new_command_id())
        answer = await self.post(path, as_dict(body) | {"command_id": command_id}, Created)
        self._unanswered.pop(key, None)
        return answer

    async def call(self, method: str, path: str, body: Body = None) -> bytes:
        return await in_thread(
            lambda: self._client.request(method, path, body, LONG_SILENCE_SECONDS)
        )

    async def stream(self, path: str) -> AsyncGenerator[list[ServerEvent], None]:
        """Whatever has come since the last batch. It ends only by raising ClientError."""
        reader = _Reader(self._client, path)
        Thread(target=reader.run, daemon=True).start()
        try:
            while True:
                yield await reader.take()
        finally:
            reader.stop()

    async def follow(
        self,
        path: str,
        shape: type[T],
        heard: Callable[[T], object],
        lost: Callable[[ClientError], object],
    ) -> None:
        """For ever, and for a stream that needs no cursor."""
        while True:
            try:
                async with aclosing(self.stream(path)) as batches:
                    async for batch in batches:
                        for frame in batch:
                            heard(read(frame.data, shape))
            except ClientError as error:
                lost(error)
            await asyncio.sleep(RETRY_SECONDS)


class _Reader:
    """`run` has a thread of its own, and stops reading while the loop is behind."""

    def __init__(self, client: Client, path: str) -> None:
        self._client = client
        self._path = path
        self._loop = asyncio.get_running_loop()
        self._received: asyncio.Queue[ServerEvent | ClientError] = asyncio.Queue()
        self._room = Semaphore(_FRAMES_IN_HAND)
        self._answer: OpenResponse | None = None
        self._is_stopped = False

    def run(self) -> None:
        try:
            with self._client.open("GET", self._path) as self._answer:
                for frame in () if self._is_stopped else frames(self._answer.chunks):
                    self._room.acquire()
                    if self._is_stopped or frame.event == "stream_error":
                        break
                    self._hand_over(frame)
            raise Disconnected("the daemon ended the stream")
        except ClientError as error:
            self._hand_over(error)

    async def take(self) -> list[ServerEvent]:
        if isinstance(first := await self._received.get(), ClientError):
            raise first
        batch = [first]
        while not self._received.empty():
            if isinstance(following := self._received.get_nowait(), ClientError):
                self._received.put_nowait(following)
                break
            batch.append(following)
        self._room.release(len(batch))
        return batch

    def stop(self) -> None:
        self._is_stopped = True
        self._room.release()
        if self._answer is not None:
            self._answer.hang_up()

    def _hand_over(self, arrival: ServerEvent | ClientError) -> None:
        with suppress(RuntimeError):  # The dashboard has quit, and its loop is closed.
            self._loop.call_soon_threadsafe(self._received.put_nowait, arrival)
