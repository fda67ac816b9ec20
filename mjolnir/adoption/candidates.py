"""The conversations in one profile's home, and the processes that run them.

Everything here blocks, and only reads.
"""

import os
from collections.abc import Iterator, Mapping

from attrs import frozen

from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.monitor.adapters import ADAPTER_NAMES, ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, AgentHome, Batch, TranscriptFile
from mjolnir.monitor.adapters.lines import first_record
from mjolnir.monitor.events import AgentEvent, Described, Prompted
from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.watching.match_rules import leaders
from mjolnir.monitor.watching.processes import SystemProcesses

# The kinds that can be imported, and the monitor's name for each.
AGENTS = {kind: ADAPTER_NAMES[kind] for kind in ("claude", "codex", "opencode", "gemini")}


@frozen
class Candidate:
    profile: Profile
    home: AgentHome
    transcript: TranscriptFile

    @property
    def native_id(self) -> str:
        """Gemini's transcript is named after only the start of it."""
        if self.profile.kind == "gemini":
            return first_record(self.transcript.path).text("sessionId")
        return self.transcript.session_id

    def events(self) -> Iterator[AgentEvent]:
        batch = Batch((), {}, has_more=True)
        while batch.has_more:
            batch = self._adapter.read(self.transcript, batch.cursor)
            yield from batch.events

    def directory(self) -> str | None:
        described = (each for each in self.events() if isinstance(each, Described))
        return next((each.cwd for each in described if each.cwd), None)

    def has_prompt(self) -> bool:
        return any(isinstance(each, Prompted) for each in self.events())

    def process(self, directory: str, ancestor: int | None) -> Process | None:
        """One that runs this conversation, or that works in its directory and may do."""
        adapter, processes = self._adapter, SystemProcesses(self.home.path, ancestor)
        running = processes.scan([adapter], with_environment=False)
        runs = [(claim.pid, claim.session_id) for claim in adapter.claims(self.home)]
        for process in running if adapter.holds_transcript_open else ():
            for path in processes.files_written_by(process.pid):
                runs += [
                    (process.pid, each.session_id) for each in adapter.transcripts_at("", path)
                ]
        leader_of = leaders(running, ())
        known: dict[int, set[str]] = {}
        for pid, session_id in runs:
            if pid in leader_of:
                known.setdefault(leader_of[pid].pid, set()).add(session_id)
        for leader in leader_of.values():
            if leader.pid in known:
                if self.transcript.session_id in known[leader.pid]:
                    return leader
            elif not leader.is_managed and leader.cwd == os.path.realpath(directory):
                return leader
        return None

    @property
    def _adapter(self) -> Adapter:
        return ADAPTERS[AGENTS[self.profile.kind]]


def sources_of(profile: Profile, environ: Mapping[str, str]) -> Iterator[Candidate]:
    """`environ` is the one that the profile's agent would have. Sub-agents are left out."""
    adapter = ADAPTERS[AGENTS[profile.kind]]
    at_home = HARNESSES[profile.kind].home_environment(profile.home, environ)
    home = AgentHome(environ["HOME"], {**environ, **at_home})
    for transcript in adapter.transcripts_below(adapter.roots(home)):
        if transcript.parent_id is None and not transcript.is_archived:
            yield Candidate(profile, home, transcript)
