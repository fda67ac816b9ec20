"""The part of a conversation that has been loaded. Pure."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from mjolnir.client.shapes import History, Item
from mjolnir.dashboard.chunks import GAP, Chunk, attachments_of, chunks_of, cut

Key = tuple[int, str]

_STREAMED_KINDS = {"agent": "markdown", "thought": "thought", "terminal": "plain"}
_KEY = attrgetter("key")
_ABANDONED = Chunk("system", "Abandoned by a rewind:")


class ChunkPosition(NamedTuple):
    """A chunk's place, which neither new nor earlier items move."""

    key: Key
    chunk: int


class LoadedItem:
    def __init__(self, item: Item) -> None:
        self.key: Key = item.position, item.stable_id
        self.is_abandoned = item.abandoned
        self._item = item
        self._attached: list[Chunk] = []
        self._chunks: dict[bool, list[Chunk]] = {}
        self._kind = _STREAMED_KINDS.get(item.role)
        self._streamed = [GAP, Chunk(self._kind or "", "")]
        self.update(item)

    def update(self, item: Item) -> None:
        if (kind := self._kind) is None:
            self._item, self._chunks = item, {}
            self._attached = attachments_of(item)
        else:
            parts = cut(self._streamed.pop().text + item.text, kind == "markdown")
            self._streamed += [Chunk(kind, part) for part in parts]
            self._attached += attachments_of(item)

    def chunks(self, is_unfolded: bool) -> Sequence[Chunk]:
        chunks = self._content(is_unfolded)
        if self._attached:
            chunks = [*chunks, *self._attached]
        if not self.is_abandoned:
            return chunks
        label = [_ABANDONED] if self._item.role == "user" else []
        return [GAP, *label, *(each._replace(is_abandoned=True) for each in chunks[1:])]

    def _content(self, is_unfolded: bool) -> Sequence[Chunk]:
        if self._kind is not None:
            return self._streamed
        if is_unfolded not in self._chunks:
            self._chunks[is_unfolded] = [GAP, *chunks_of(self._item, is_unfolded)]
        return self._chunks[is_unfolded]


class LoadedTranscript:
    def __init__(self) -> None:
        self.entries: list[LoadedItem] = []
        self.has_earlier = False
        self.is_unfolded = False

    def take_earlier(self, page: History) -> None:
        self.entries[:0] = map(LoadedItem, page.items)
        self.has_earlier = page.before is not None

    def take(self, item: Item) -> None:
        """A frame of the live stream. One for an item that is not loaded comes with its page."""
        key = item.position, item.stable_id
        index = bisect_left(self.entries, key, key=_KEY)
        if index < len(self.entries) and self.entries[index].key == key:
            self.entries[index].update(item)
        elif index or not self.has_earlier:
            insort(self.entries, LoadedItem(item), key=_KEY)
        if item.role == "system" and item.body.get("divider") == "rewound":
            stretches = item.body["abandoned"]
            for entry in self.entries:
                entry.is_abandoned = any(first <= entry.key[0] < end for first, end in stretches)

    def keep_last(self, count: int) -> None:
        if len(self.entries) > count:
            self.entries, self.has_earlier = self.entries[-count:], True

    def onwards(self, start: ChunkPosition) -> Iterator[tuple[ChunkPosition, Chunk]]:
        for index in range(bisect_left(self.entries, start.key, key=_KEY), len(self.entries)):
            entry = self.entries[index]
            chunks = entry.chunks(self.is_unfolded)
            for number in range(start.chunk if entry.key == start.key else 0, len(chunks)):
                yield ChunkPosition(entry.key, number), chunks[number]

    def backwards(self, before: ChunkPosition | None) -> Iterator[tuple[ChunkPosition, Chunk]]:
        """From the end, if `before` is None."""
        last = bisect_left(self.entries, before.key, key=_KEY) if before else len(self.entries)
        for index in range(min(last, len(self.entries) - 1), -1, -1):
            entry = self.entries[index]
            chunks = entry.chunks(self.is_unfolded)
            count = before.chunk if before and entry.key == before.key else len(chunks)
            for number in reversed(range(min(count, len(chunks)))):
                yield ChunkPosition(entry.key, number), chunks[number]
