"""Keeping one conversation up to date, across restarts of the daemon."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.json_object import read
from mjolnir.client.shapes import History, Item, SessionView
from mjolnir.dashboard.async_client import RETRY_SECONDS, AsyncClient
from mjolnir.dashboard.transcript import LoadedTranscript

# However fast an agent writes, the keyboard gets the rest of the time.
_REST_SECONDS = 0.05


class LiveConversation:
    def __init__(self, client: AsyncClient, session_id: str, changed: Callable[[], object]) -> None:
        self._client = client
        self._changed = changed
        self.session_id = session_id
        self.transcript = LoadedTranscript()
        self.session: SessionView | None = None
        self.is_gone = False
        self._cursor: int | None = None
        self._is_loading = False

    async def run(self) -> None:
        while not self.is_gone:
            try:
                if self._cursor is None:
                    await self._load_newest()
                await self._follow()
            except ClientError as error:
                status = error.status if isinstance(error, Refused) else None
                self.is_gone = status == 404
                if status == 400:  # The daemon's store is behind our cursor.
                    self._cursor = None
            await asyncio.sleep(0 if self.is_gone else RETRY_SECONDS)
        self._changed()

    async def load_earlier(self) -> None:
        """Raises ClientError."""
        entries = self.transcript.entries
        if self._is_loading or not (entries and self.transcript.has_earlier):
            return
        self._is_loading, first = True, entries[0]
        try:
            page = await self._history(before_position=first.key[0], before_id=first.key[1])
        finally:
            self._is_loading = False
        if self.transcript.entries[:1] == [first]:
            self.transcript.take_earlier(page)
            self._changed()

    async def _load_newest(self) -> None:
        page = await self._history()
        self.transcript.entries = []
        self.transcript.take_earlier(page)
        # The page is read after its frontier is, so it may hold text from beyond that.
        self._cursor = max([page.frontier, *(item.seq for item in page.items)])

    async def _history(self, **before: object) -> History:
        try:
            path = route("sessions", self.session_id, "history", **before)
            return await self._client.get(path, History)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            # It failed before it began.
            return read(b'{"items": [], "before": null, "frontier": 0}', History)

    async def _follow(self) -> None:
        # Items count only with the frame that moves the cursor: the rest would come again.
        unfinished: list[Item] = []
        path = route("sessions", self.session_id, "live", after_seq=self._cursor)
        async with aclosing(self._client.stream(path)) as batches:
            async for batch in batches:
                for frame in batch:
                    if frame.event == "session":
                        self.session = read(frame.data, SessionView)
                        continue
                    unfinished.append(read(frame.data, Item))
                    if frame.id is not None:
                        for item in unfinished:
                            self.transcript.take(item)
                        self._cursor, unfinished = int(frame.id), []
                self._changed()
                await asyncio.sleep(_REST_SECONDS)
