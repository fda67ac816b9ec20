"""Following one transcript as the monitor does, without a daemon."""

import json

import orjson

from mjolnir.monitor.reading import Reading, dump, fold, load, metrics_of, state_of

NOW = 1_800_000_000.0


class FlatPrices:
    """A millionth of a dollar for any token, and twice that in a response of over 200,000."""

    def cost(self, model, tokens):
        if "unknown" in model:
            return None
        return tokens.total * (2000 if tokens.total > 200_000 else 1000)

    def context_window(self, model):
        return None if "unknown" in model else 200_000


def as_lines(*records):
    return b"".join(json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in records)


class Follower:
    """It goes through its stored form after every reading, as over a restart."""

    def __init__(self, adapter, root, name):
        self.adapter, self.root, self.path = adapter, root, root / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.cursor, self.reading, self.events = {}, Reading(), []

    def append(self, *records):
        return self.write(as_lines(*records))

    def write(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self.catch_up()

    def catch_up(self):
        has_more = True
        while has_more:
            batch = self.adapter.read(self.transcript, self.cursor)
            self.cursor, has_more = orjson.loads(orjson.dumps(batch.cursor)), batch.has_more
            self.hear(*batch.events)
        return self

    def hear(self, *events, at=NOW):
        self.events += events
        reading = fold(self.reading, events, at, FlatPrices())
        self.reading = load(orjson.loads(orjson.dumps(dump(reading))))
        return self

    @property
    def transcript(self):
        (transcript,) = self.adapter.transcripts_at(str(self.root), str(self.path))
        return transcript

    @property
    def state(self):
        return state_of(self.reading, NOW)

    @property
    def metrics(self):
        return metrics_of(self.reading, NOW, FlatPrices())
