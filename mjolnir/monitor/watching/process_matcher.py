"""Keeping one agent's sessions matched with its processes."""

from collections.abc import Mapping, Sequence
from math import inf

from attrs import evolve

from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.live_sessions import LiveSessions
from mjolnir.monitor.watching.match_rules import (
    CLOCK_SLACK,
    Unbound,
    could_run,
    guess,
    leaders,
    was_started_for,
)
from mjolnir.monitor.watching.read_positions import ReadPosition
from mjolnir.monitor.watching.session import Watched
from mjolnir.monitor.watching.transcript_files import ProcessEvidence, TranscriptFiles

_MOST_DORMANT = 50


class ProcessMatcher:
    def __init__(
        self,
        context: Context,
        adapter: Adapter,
        transcript_files: TranscriptFiles,
        live_sessions: LiveSessions,
    ) -> None:
        self._context = context
        self._adapter = adapter
        self._transcript_files = transcript_files
        self._live_sessions = live_sessions
        self._last: Sequence[Process] = ()
        self._searched: set[tuple[int, float]] = set()

    async def bind(self, processes: Sequence[Process]) -> list[Watched]:
        """Returns the sessions that are over, for the caller to end once it has shown them."""
        proofs = []
        if processes:
            proofs = await self._context.in_thread(self._transcript_files.proofs, processes)
        claims = {proof.pid: proof for proof in proofs if proof.is_exclusive}
        leader_of = leaders(processes, claims)
        running = {leader.key: leader for leader in leader_of.values()}
        # One that has just exited may still own a transcript that has just appeared.
        departed = [each for each in self._last if each.pid not in leader_of]
        self._last = list(running.values())

        self._check_tentative()
        proven = await self._bind_proven(proofs, leader_of)
        known_pids = {leader_of[proof.pid].pid for proof in proofs}
        unproven = [each for each in running.values() if each.pid not in known_pids]
        typed_at = {}
        if len(unproven) > 1:
            typed_at = await self._context.in_thread(self._transcript_files.typed_at, unproven)
        self._correct_guesses(unproven)
        over = self._bind_guessed(unproven, departed, typed_at)
        await self._wake_dormant(unproven)
        self._searched = set(running)

        for session in list(self._live_sessions.live.values()):
            if (
                key := session.read_position.process
            ) is not None and session.transcript is not None:
                is_superseded = key[0] in claims and session not in proven
                if key not in running or is_superseded:
                    over.append(session)
                else:
                    self._attach(session, running[key], session.background_name)
        self._stand_in_for(self._last, claims)
        return over

    def _check_tentative(self) -> None:
        for session in self._written():
            if session.process is not None and session.needs_binding:
                session.is_process_tentative = False
                if session.process.cwd not in (None, session.reading.cwd):
                    session.process = None
                    self._live_sessions.note(session, process=None)

    async def _bind_proven(
        self, proofs: Sequence[ProcessEvidence], leader_of: Mapping[int, Process]
    ) -> set[Watched]:
        proven = set()
        for proof in proofs:
            session = self._live_sessions.live.get(proof.session_id)
            transcript = proof.transcript or self._live_sessions.known.get(proof.session_id)
            if transcript and (session is None or session.transcript != transcript):
                session = await self._live_sessions.open(transcript, inf)
            if session is not None:
                self._attach(session, leader_of[proof.pid], proof.background_name)
                session.is_process_tentative = False
                proven.add(session)
        return proven

    def _correct_guesses(self, running: Sequence[Process]) -> None:
        """A first prompt may be written after the guess, and show that two were swapped."""
        for session in self._written():
            if (guessed := session.process) is None or guessed not in running:
                continue
            # A process may since have left the session that it was told to resume.
            unbound = evolve(_unbound(session), id="")
            owners = [p for p in running if could_run(p, unbound) and was_started_for(p, unbound)]
            if len(owners) == 1 and (owner := owners[0]) != guessed:
                others = self._busy().get(owner.pid, [])
                if not any(was_started_for(owner, _unbound(each)) for each in others):
                    self._attach(session, owner)
                    for other in others:
                        self._attach(other, guessed)

    def _bind_guessed(
        self, running: Sequence[Process], departed: Sequence[Process], typed_at: Mapping[int, float]
    ) -> list[Watched]:
        superseded: list[Watched] = []
        busy = self._busy()

        def surest(session: Watched) -> tuple[bool, float]:
            unbound = _unbound(session)
            return any(was_started_for(each, unbound) for each in running), session.alive_at

        unmatched = [each for each in self._written() if each.read_position.process is None]
        for session in sorted(unmatched, key=surest, reverse=True):
            if not session.is_caught_up or self._context.visible_sessions.is_managed(session.id):
                continue
            unbound = _unbound(session)
            # A blank transcript is about to be written, so its process cannot have exited.
            is_blank = unbound.cwd is None and session.reading.turn.phase == "new"
            processes = running if is_blank else [*running, *departed]
            if (process := guess(unbound, processes, busy, typed_at)) is None:
                continue
            others = busy.setdefault(process.pid, [])
            if all(each.alive_at <= unbound.began + CLOCK_SLACK for each in others):
                superseded += [each for each in others if each.state == "ready"]
                self._attach(session, process)
                session.is_process_tentative = unbound.cwd is None
                others.append(session)
        return superseded

    async def _wake_dormant(self, processes: Sequence[Process]) -> None:
        """A process that was there first may have a session that has long been idle."""
        for process in processes:
            if process.key in self._searched or process.pid in self._busy():
                continue
            dormant = [
                each
                for each in self._live_sessions.known.values()
                if each.session_id not in self._live_sessions.live
                and each.parent_id is None
                and could_run(process, Unbound(None, 0, each.modified))
                and not self._context.visible_sessions.is_managed(each.session_id)
            ]
            for transcript in sorted(dormant, key=lambda each: -each.modified)[:_MOST_DORMANT]:
                if (
                    read_position := await self._live_sessions.stored(transcript.session_id)
                ) is None:
                    cwd = await self._context.in_thread(self._transcript_files.cwd_of, transcript)
                    is_its = cwd is not None and cwd == process.cwd
                elif read_position.process is None:
                    is_its = read_position.reading.cwd == process.cwd
                else:
                    is_its = read_position.process == process.key
                if is_its and (
                    session := await self._live_sessions.open(transcript, transcript.modified)
                ):
                    self._attach(session, process)
                    break

    def _stand_in_for(
        self, processes: Sequence[Process], claims: Mapping[int, ProcessEvidence]
    ) -> None:
        """A process is a session of its own until one that it runs has been read."""
        shown = {each.read_position.process for each in self._written() if each.is_caught_up}
        wanted = {
            f"proc-{each.pid}": each
            for each in processes
            if each.key not in shown and not each.is_managed
        }
        for session in list(self._live_sessions.live.values()):
            if session.transcript is None and session.id not in wanted:
                self._live_sessions.drop(session)
        now = self._context.clock.seconds()
        for name, process in wanted.items():
            stand_in = Watched(
                name, self._adapter, None, ReadPosition(int(now)), now, is_caught_up=True
            )
            claim = claims.get(process.pid)
            session = self._live_sessions.live.setdefault(name, stand_in)
            self._attach(session, process, claim.background_name if claim else None)

    def _attach(self, session: Watched, process: Process, background: str | None = None) -> None:
        if (session.process, session.background_name) != (process, background):
            session.process, session.background_name = process, background
            self._live_sessions.note(session, process=process.key)

    def _written(self) -> list[Watched]:
        sessions = self._live_sessions.live.values()
        return [each for each in sessions if each.transcript and each.parent_id is None]

    def _busy(self) -> dict[int, list[Watched]]:
        """The sessions of each process that has any."""
        busy: dict[int, list[Watched]] = {}
        for session in self._written():
            if session.read_position.process is not None:
                busy.setdefault(session.read_position.process[0], []).append(session)
        return busy


def _unbound(session: Watched) -> Unbound:
    reading = session.reading
    created = session.transcript.created if session.transcript else None
    began, prompt = reading.started_at or session.alive_at, reading.speech.task_summary
    return Unbound(reading.cwd, began, session.alive_at, created, session.id, prompt)
