"""Shapes that several agents share."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import LineContext, overridden
from mjolnir.monitor.events import AgentEvent, ListedStep, TasksListed

_STATUSES: dict[str, Literal["in_progress", "completed"]] = {
    "in_progress": "in_progress",
    "completed": "completed",
}


def data_directories(home: AgentHome, *names: str) -> list[str]:
    """Both places, since the agent's shell and the daemon may disagree on XDG_DATA_HOME."""
    bases = overridden(home, "XDG_DATA_HOME", ".local/share"), f"{home.path}/.local/share"
    return list(dict.fromkeys(os.path.normpath(os.path.join(base, *names)) for base in bases))


def steps(root: str, path: str) -> list[str]:
    """The names on the way from `root` down to `path`."""
    return os.path.relpath(path, root).split(os.sep)


def tokens(
    usage: Fields, input: str, output: str, cache_read: str, cache_write: str = ""
) -> Tokens:
    """From the keys that hold each kind."""
    return Tokens(*(usage.count(key) for key in (input, output, cache_read, cache_write)))


def question(arguments: Fields) -> str:
    """What a tool for asking the person asks."""
    first = next(iter(arguments.each("questions")), arguments)
    return first.text("question")


def todo_list(holder: Fields, key: str, subject: str, at: float | None) -> Iterator[AgentEvent]:
    """The whole list under `key`, if there is one, numbered from 1 and less what was cancelled."""
    if isinstance(holder.get(key), list):
        tasks = (
            ListedStep(
                str(number), item.text(subject), _STATUSES.get(item.text("status"), "pending")
            )
            for number, item in enumerate(holder.each(key), 1)
            if item.text(subject) and item.text("status") != "cancelled"
        )
        yield TasksListed(tuple(tasks), at=at)


def if_changed(memory: dict[str, Any], key: str, *events: AgentEvent) -> Iterable[AgentEvent]:
    """For what is stated afresh at every reading: nothing, if it is as it was last time."""
    previous, memory[key] = memory.get(key), repr(events)
    return () if previous == memory[key] else events


def line_name(source: LineContext) -> str:
    """Names the response in a record that has no id."""
    return f"{source.transcript.session_id}:{source.line}"
