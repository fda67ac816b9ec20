"""Judging every entry at once, and showing how each is doing on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import note, one_line
from mjolnir.cli.race.judging import EntryJudge, EntryStatus, Rules
from mjolnir.cli.race.ranking import RaceEntry

Show = Callable[[int, EntryStatus], None]

_WIDTH = 160


def run_race(app: App, entries: Sequence[RaceEntry], rules: Rules) -> list[RaceEntry]:
    """The same entries, judged."""
    updates: SimpleQueue[tuple[int, EntryStatus | RaceEntry | Exception]] = SimpleQueue()

    def run(index: int, entry: RaceEntry) -> None:
        try:
            if entry.session_id is not None:
                entry = EntryJudge(
                    app, entry, rules, lambda status: updates.put((index, status))
                ).run()
            updates.put((index, entry))
        except Exception as error:
            updates.put((index, error))

    judged: dict[int, RaceEntry] = {}
    labels = [((entry.session_id or "-")[:SHORT_ID], one_line(entry.agent)) for entry in entries]
    with (_table if sys.stderr.isatty() else _log)(labels) as show:
        for numbered in enumerate(entries):
            threading.Thread(target=run, args=numbered, daemon=True).start()
        while len(judged) < len(entries):
            index, event = updates.get()
            if isinstance(event, Exception):
                raise event
            if isinstance(event, RaceEntry):
                judged[index], event = event, EntryStatus(event.verdict)
            show(index, event)
    return [judged[index] for index in range(len(entries))]


@contextmanager
def _log(labels: Sequence[tuple[str, str]]) -> Iterator[Show]:
    stages: dict[int, str] = {}

    def show(index: int, status: EntryStatus) -> None:
        if stages.get(index) != status.stage:
            stages[index] = status.stage
            note("{} {}: {}".format(*labels[index], status.stage))

    yield show


@contextmanager
def _table(labels: Sequence[tuple[str, str]]) -> Iterator[Show]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    statuses = [EntryStatus("starting")] * len(labels)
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
