"""Running every lane at once, and showing how each is doing on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.output import note, one_line
from mjolnir.cli.race.lane import Lane, Rules, Status
from mjolnir.cli.race.ranking import Entry

Show = Callable[[int, Status], None]

_WIDTH = 160


def run_race(app: App, entries: Sequence[Entry], rules: Rules) -> list[Entry]:
    """The same entries, judged."""
    news: SimpleQueue[tuple[int, Status | Entry | Exception]] = SimpleQueue()

    def run(index: int, entry: Entry) -> None:
        try:
            if entry.session_id is not None:
                entry = Lane(app, entry, rules, lambda status: news.put((index, status))).run()
            news.put((index, entry))
        except Exception as error:
            news.put((index, error))

    judged: dict[int, Entry] = {}
    labels = [((entry.session_id or "-")[:SHORT_ID], one_line(entry.agent)) for entry in entries]
    with (_table if sys.stderr.isatty() else _log)(labels) as show:
        for lane in enumerate(entries):
            threading.Thread(target=run, args=lane, daemon=True).start()
        while len(judged) < len(entries):
            index, event = news.get()
            if isinstance(event, Exception):
                raise event
            if isinstance(event, Entry):
                judged[index], event = event, Status(event.verdict)
            show(index, event)
    return [judged[index] for index in range(len(entries))]


@contextmanager
def _log(labels: Sequence[tuple[str, str]]) -> Iterator[Show]:
    stages: dict[int, str] = {}

    def show(index: int, status: Status) -> None:
        if stages.get(index) != status.stage:
            stages[index] = status.stage
            note("{} {}: {}".format(*labels[index], status.stage))

    yield show


@contextmanager
def _table(labels: Sequence[tuple[str, str]]) -> Iterator[Show]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    statuses = [Status("starting")] * len(labels)
    width = max(len(agent) for _, agent in [*labels, ("", "AGENT")])

    def draw() -> Text:
        text = Text(no_wrap=True, overflow="ellipsis")
        text.append(f"{'SESSION':{SHORT_ID}}  {'AGENT':{width}}  STATE", "bold")
        for (session, agent), status in zip(labels, statuses, strict=True):
            text.append(f"\n{session:{SHORT_ID}}  {agent:{width}}  {status.stage}")
            text.append(f"  {one_line(status.detail, _WIDTH)}", "dim")
        return text

    with Live(console=Console(stderr=True), get_renderable=draw, transient=True):
        yield statuses.__setitem__
