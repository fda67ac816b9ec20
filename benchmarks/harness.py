"""What benchmarks share: a daemon to measure, interleaved timing, and the figures they print."""

import random
import statistics
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.stdio import StdioAgent
from tests.support.daemon import PREFIX, Daemon
from tests.support.http_client import exchange
from tests.support.repositories import make_repository
from tests.support.sessions import scripted_profile, start_session


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    unit: str
    at_most: float | None = None
    detail: str = ""

    @property
    def missed(self):
        return self.at_most is not None and self.value > self.at_most

    def __str__(self):
        verdict = "MISSED" if self.missed else "met"
        goal = "" if self.at_most is None else f"goal {self.at_most:.3g}: {verdict}"
        value = f"{self.value:7.2f} {self.unit:<2}"
        return f"  {self.label:<38}{value}  {goal:<17}{self.detail}".rstrip()


def interleaved(rounds, *actions):
    """For each action, its seconds in every round, after one round to warm up.

    The order is shuffled, so that none always pays for what another has left running.
    """
    samples = [(action, []) for action in actions]
    shuffler = random.Random(0)
    for _ in range(rounds + 1):
        for action, seconds in shuffler.sample(samples, len(samples)):
            start = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - start)
    return [seconds[1:] for _, seconds in samples]


def ratio(label, measured, baseline, at_most=None):
    """The ratio of two medians, with the middle half of the rounds' own ratios as its spread."""
    top, bottom = statistics.median(measured), statistics.median(baseline)
    low, _, high = statistics.quantiles(a / b for a, b in zip(measured, baseline, strict=True))
    detail = f"{top * 1000:.2f} ms / {bottom * 1000:.2f} ms, quartiles {low:.1f} to {high:.1f}"
    return Figure(label, top / bottom, "x", at_most, detail)


def megabytes(process):
    return process.memory_info().rss / 1e6


class KeptAlive:
    """A session, reached over one TCP connection with the bearer token."""

    def __init__(self, session, connection):
        self._path = f"{PREFIX}/sessions/{session.id}"
        self._headers = {"Authorization": f"Bearer {session.daemon.token}"}
        self._connection = connection

    def post(self, path, **body):
        response = exchange(self._connection, "POST", self._path + path, body, self._headers)
        assert response.status < 300, response.body
        return response.json

    def prompt_then_wait(self, text):
        return _finished(self.post("/wait", turn_id=self.post("/prompt", text=text)["turn_id"]))

    def prompt_with_wait(self, text):
        return _finished(self.post("/prompt", text=text, wait={}))


def _finished(ending):
    assert ending["outcome"] == "finished", ending
    return ending


class Bench:
    """A real daemon in a scratch home. All that it hands out is closed with it."""

    def __init__(self, root, cleanup):
        self._cleanup = cleanup
        self.daemon = cleanup.enter_context(Daemon(root / "daemon"))
        self.project = make_repository(root / "project")

    def session(self):
        return start_session(self.daemon, self.project)

    def session_with_shared_home(self):
        """As with Claude and Codex. Otherwise the agent's home is recorded after every turn."""
        self.daemon.configure(f'{scripted_profile("housed")}home = "{self.project.parent}"\n')
        return start_session(self.daemon, self.project, profile_id="housed")

    def kept_alive(self, session):
        return KeptAlive(session, self._cleanup.enter_context(closing(self.daemon.connect())))

    def stdio_agent(self):
        return self._cleanup.enter_context(closing(StdioAgent(self.project, self.daemon.env)))


@contextmanager
def scratch_bench():
    with TemporaryDirectory(prefix="mj-bench-") as root, ExitStack() as cleanup:
        yield Bench(Path(root), cleanup)
