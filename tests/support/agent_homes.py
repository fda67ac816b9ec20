"""Finding a session in an agent's home by its id, and following it."""

import json
from pathlib import Path

from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.events import Used
from mjolnir.monitor.reading import Reading, fold, metrics_of, state_of
from tests.support.following import FlatPrices, as_lines


def append(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def transcripts(agent, home):
    adapter = ADAPTERS[agent]
    return {
        transcript.session_id: transcript
        for root in adapter.roots(AgentHome(str(home), {}))
        for path in sorted(Path(root).rglob("*"))
        for transcript in adapter.transcripts_at(root, str(path))
    }


class Session:
    """One session. Its cursor goes through JSON between readings, as it does through the store."""

    def __init__(self, agent, home, session_id, path=None):
        self.agent, self.home, self.session_id = agent, home, session_id
        self.path = home / path if path else None
        self.reading, self.cursor, self.events = Reading(), {}, []
        self.batches, self.is_gone = 0, False

    def transcript(self):
        if self.agent == "aider":
            return ADAPTERS["aider"].transcript_of_process(7, str(self.home))
        return transcripts(self.agent, self.home)[self.session_id]

    def read(self):
        """Returns the state."""
        transcript, has_more = self.transcript(), True
        while has_more:
            batch = ADAPTERS[self.agent].read(transcript, self.cursor)
            self.reading = fold(self.reading, batch.events, 1, FlatPrices())
            self.cursor = json.loads(json.dumps(batch.cursor))
            self.events += batch.events
            self.batches += 1
            has_more, self.is_gone = batch.has_more, batch.is_gone
        return state_of(self.reading, 1)

    def write(self, *records):
        """Returns the state."""
        append(self.path, as_lines(*records))
        return self.read()

    def __getitem__(self, metric):
        return metrics_of(self.reading, 1, FlatPrices()).get(metric)

    @property
    def tokens(self):
        """Input, output, cache reads and cache writes."""
        return self.reading.spending.counts[:4]

    @property
    def tasks(self):
        return [(task["subject"], task["status"]) for task in self["tasks"]]

    @property
    def responses(self):
        return {event.response for event in self.events if isinstance(event, Used)}
