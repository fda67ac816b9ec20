"""The whole pipeline in this process, with real files and SQLite, and a clock that tests move."""

import os
import time
from queue import Empty, SimpleQueue

import pytest
from twisted.internet.defer import maybeDeferred
from twisted.internet.task import Clock
from twisted.logger import LogLevel, globalLogPublisher

from mjolnir.monitor.activity_log import ActivityLog
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.adapters.claude_code import ClaudeCodeAdapter
from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.repositories import RepositoryReader
from mjolnir.monitor.watching.service import Monitor
from tests.support.daemon import wait_until
from tests.support.memory import result_of
from tests.support.watching import ClaudeTranscript


class CountingClaude(ClaudeCodeAdapter):
    def __init__(self):
        self.lines = 0
        self.looked_at = []

    def transcripts_at(self, root, path):
        self.looked_at.append(path)
        return super().transcripts_at(root, path)

    def parse_line(self, line, source):
        self.lines += 1
        return super().parse_line(line, source)


class Rig:
    """It also stands in for consent, prices and the machine's processes."""

    def __init__(self, home, database):
        self.home, self.database = home, database
        (home / ".claude/projects").mkdir(parents=True)
        self.clock = Clock()
        self.clock.advance(time.time())
        self.adapter = CountingClaude()
        self.granted = {"claude-code"}
        self.processes = []
        self.has_shell = False
        self.typed = {}
        self._from_threads = SimpleQueue()

    def start(self):
        self.visible_sessions = VisibleSessions(
            self.clock, str(self.home / "data"), lambda: "mjolnir" in self.granted
        )
        self.sessions = self.visible_sessions.public.sessions
        self._activity_log = ActivityLog(
            self.clock, self.database, self.visible_sessions.everything
        )
        home, git = AgentHome(str(self.home), {}), RepositoryReader({"PATH": os.environ["PATH"]})
        context = Context(
            self.clock,
            maybeDeferred,
            self.database,
            home,
            self,
            self,
            git,
            self.visible_sessions,
            lambda *_: 0,
        )
        self.monitor = Monitor(context, [self.adapter], self, self._from_threads.put)
        self._activity_log.start()
        self.monitor.start()
        self.wait(0)

    def stop(self):
        result_of(self.monitor.stop())
        self.visible_sessions.close()
        result_of(self._activity_log.stop())

    def transcript(self, cwd="/nowhere/project", parent=None):
        return _Timed(self, cwd, parent)

    def run(self, pid, cwd="/nowhere/project", age=0, **fields):
        started = self.clock.seconds() - age
        self.processes.append(Process(pid, started, 1, "claude-code", cwd, **fields))

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.until(lambda: True)

    def until(self, condition):
        """The clock stands still meanwhile."""

        def settled():
            while True:
                try:
                    self._from_threads.get_nowait()()
                except Empty:
                    self.clock.advance(0)
                    return condition()

        wait_until(settled)

    def states(self):
        return {name: session.state for name, session in self.sessions.items()}

    def until_states(self, states):
        self.until(lambda: self.states() == states)

    def rows(self, query):
        return [
            tuple(row) for row in result_of(self.database.read(lambda db: [*db.execute(query)]))
        ]

    def is_granted(self, agent, permission):
        return agent in self.granted

    def subscribe(self, changed):
        self.consent_changed = changed

    async def load(self):
        pass

    def cost(self, model, tokens):
        return tokens.total

    def context_window(self, model):
        return 1000

    def scan(self, adapters, with_environment):
        return list(self.processes)

    def runs_a_shell(self, pid):
        return self.has_shell

    def typed_at(self, pid):
        return self.typed.get(pid)


class _Timed(ClaudeTranscript):
    """Each write appears whole, with the rig's time on it."""

    def __init__(self, rig, cwd, parent):
        super().__init__(rig.home, cwd, parent)
        self.clock = rig.clock.seconds
        self._draft = rig.home / "draft"

    def append(self, text, age=0):
        self._draft.write_text((self.path.read_text() if self.path.exists() else "") + text)
        os.utime(self._draft, (self.clock() - age, self.clock() - age))
        self._draft.replace(self.path)
        return self


@pytest.fixture
def rig(tmp_path, memory):
    failures = []

    def observe(event):
        if event["log_level"] is LogLevel.critical:
            failures.append(event["log_failure"].getTraceback())

    globalLogPublisher.addObserver(observe)
    rig = Rig(tmp_path / "home", memory.database)
    yield rig
    rig.stop()
    globalLogPublisher.removeObserver(observe)
    assert not failures, failures[0]
    assert not rig.clock.getDelayedCalls()
