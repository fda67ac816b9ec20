"""Indexing the transcripts of hand-started agents, for as long as consent covers them."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence

from attrs import astuple, frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import InThread, Signal
from mjolnir.monitor.adapters.base import Adapter, AgentHome, TranscriptFile
from mjolnir.monitor.interfaces import Grants
from mjolnir.monitor.spending.responses import source_of
from mjolnir.store.wiki import entries_standing, entry_named, forget_entries, put_entry
from mjolnir.targets.machine import Completed, Machine, run
from mjolnir.wiki import reading
from mjolnir.wiki.index import Index

_LISTING_SECONDS = 3600
# More than this is read by a process, since a thread would take the interpreter from the reactor.
_BYTES_IN_A_THREAD = 2**20

_log = Logger()

Found = dict[str, tuple[Adapter, TranscriptFile]]
Known = Mapping[str, tuple[str, str, str]]


@frozen
class Homes:
    """Where transcripts are, and which of them are not a hand-started session's."""

    home: AgentHome
    adapters: Sequence[Adapter]
    own_directory: str
    is_managed: Callable[[str], bool]

    def is_foreign(self, transcript: TranscriptFile) -> bool:
        names = filter(None, [transcript.session_id, transcript.parent_id])
        return not any(map(self.is_managed, names))

    def transcripts(self, adapter: Adapter) -> Iterator[TranscriptFile]:
        """Blocks."""
        return adapter.transcripts_below(adapter.all_roots(self.home))


class WatchedConversations:
    def __init__(
        self,
        clock: IReactorTime,
        in_thread: InThread,
        machine: Machine,
        index: Index,
        grants: Grants,
        homes: Homes,
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._machine = machine
        self._index = index
        self._grants = grants
        self._homes = homes
        self._noticed: Found = {}
        self._listed_at: float | None = None
        self._listed_for: list[Adapter] = []
        # Consent has been revoked, and the text may still be in the index's free space.
        self._owes_erasure = False
        self._reader: Deferred[Completed] | None = None
        self.changed = Signal()

    @property
    def is_behind(self) -> bool:
        return bool(self._noticed) or self._needs_listing

    def notice(self, adapter: Adapter, transcript: TranscriptFile) -> None:
        """Call this whenever a transcript has changed."""
        self._noticed[reading.entry_id(adapter.name, transcript)] = adapter, transcript
        if transcript.is_archived:
            self._listed_at = None  # It has left another path, whose entry must go.
        self.changed.notify()

    def consent_changed(self) -> None:
        if self._reader is not None and self._granted != self._listed_for:
            self._reader.cancel()

    async def catch_up(self) -> None:
        found, self._noticed = self._noticed, {}
        try:
            if self._needs_listing:
                self._owes_erasure |= any(each not in self._granted for each in self._listed_for)
                self._listed_at, self._listed_for = self._clock.seconds(), self._granted
                found |= await self._list(self._listed_for)
            if self._owes_erasure:
                await self._index.erase_deleted()
                self._owes_erasure = False
            await self._read(found)
        except BaseException:
            self._listed_at, self._noticed = None, found | self._noticed
            raise

    @property
    def _granted(self) -> list[Adapter]:
        adapters = self._homes.adapters
        return [a for a in adapters if self._grants.is_granted(a.name, a.read_permission)]

    @property
    def _needs_listing(self) -> bool:
        if self._listed_at is None or self._listed_for != self._granted:
            return True
        return bool(self._listed_for) and self._clock.seconds() > self._listed_at + _LISTING_SECONDS

    async def _list(self, adapters: list[Adapter]) -> Found:
        known = await self._index.read(entries_standing, "native")
        changed, gone = await self._in_thread(_compare, self._homes, adapters, known)
        if gone:
            await self._index.keep(forget_entries, gone)
        return changed

    async def _read(self, found: Found) -> None:
        granted, unread = self._granted, 0
        wanted = {
            name: (adapter, transcript)
            for name, (adapter, transcript) in found.items()
            if adapter in granted and self._homes.is_foreign(transcript)
        }
        for name, (_, transcript) in wanted.items():
            known = await self._index.read(entry_named, name)
            unread += max(transcript.size - (int(known.stamp.split()[1]) if known else 0), 0)
            if unread > _BYTES_IN_A_THREAD:
                return await self._read_in_a_process(wanted)
        for name, (adapter, transcript) in wanted.items():
            await self._read_here(name, adapter, transcript)
        return None

    async def _read_here(self, name: str, adapter: Adapter, transcript: TranscriptFile) -> None:
        known = await self._index.read(entry_named, name)
        if adapter not in self._granted:
            return
        own = self._homes.own_directory
        try:
            news = await self._in_thread(reading.read_on, adapter, transcript, known, own)
        except CancelledError:
            raise
        except Exception as error:
            _log_failure(f"{transcript.path!a}: {error!a}")
        else:
            await self._index.write(put_entry, *news)

    async def _read_in_a_process(self, wanted: Found) -> None:
        granted = self._granted
        jobs = [(a.name, astuple(transcript)) for a, transcript in wanted.values() if a in granted]
        request = {"index": self._index.path, "own_directory": self._homes.own_directory}
        argv = [sys.executable, "-P", "-m", reading.__name__]
        stdin = json.dumps({**request, "jobs": jobs}).encode()
        self._reader = Deferred.fromCoroutine(run(self._machine, argv, stdin))
        try:
            completed = await self._reader
        except CancelledError:
            # After a change of consent, the next listing finds what is left.
            if self._granted == self._listed_for:
                raise
            self._listed_at = None
            return
        finally:
            self._reader = None
        for problem in completed.checked("index the agents' transcripts").splitlines():
            _log_failure(problem)


def _compare(homes: Homes, adapters: list[Adapter], known: Known) -> tuple[Found, list[str]]:
    """The transcripts that have changed, and the entries that are no longer to be kept."""
    listed = {
        reading.entry_id(adapter.name, transcript): (adapter, transcript)
        for adapter in adapters
        for transcript in homes.transcripts(adapter)
    }
    changed = {
        name: each
        for name, each in listed.items()
        if name not in known or known[name][2] != source_of(each[1])[1]
    }
    tools = {adapter.name for adapter in adapters}

    def is_kept(name: str, tool: str, path: str) -> bool:
        if name in listed:
            return homes.is_foreign(listed[name][1])
        # Aider writes beside its work, where no listing looks.
        return tool in tools and os.path.exists(path)

    return changed, [name for name, row in known.items() if not is_kept(name, *row[:2])]


def _log_failure(problem: str) -> None:
    _log.warn("A transcript is not in the wiki: {problem}", problem=problem)
