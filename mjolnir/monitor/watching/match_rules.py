"""Which process runs which session. Pure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf

from attrs import frozen

from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.reading.bounds import one_line

# A process's start is known only to about a second.
CLOCK_SLACK = 2
# Linux updates a terminal's time of input only every 8 seconds, and an agent takes time to write.
_TYPING_SLACK = 8 + 7
_STARTUP_SECONDS = 120
_COMPARED_LENGTH = 150


@frozen
class Unbound:
    cwd: str | None
    began: float
    modified: float
    created: float | None = None
    """As in `TranscriptFile`."""
    id: str = ""
    first_prompt: str = ""


def argument_digest(text: str) -> int:
    return hash(one_line(text, _COMPARED_LENGTH))


def was_started_for(process: Process, session: Unbound) -> bool:
    """Whether its command line has the session's id, or the prompt that soon opened it."""
    is_soon = -CLOCK_SLACK <= session.began - process.started <= _STARTUP_SECONDS
    names = [session.id, session.first_prompt] if is_soon else [session.id]
    return any(name and argument_digest(name) in process.arguments for name in names)


def leaders(processes: Sequence[Process], claimants: Collection[int]) -> dict[int, Process]:
    """For each pid, the process that stands for it. A launcher and its child are one agent.

    That is the outermost, unless the agent's own records name one further in.
    """
    by_pid = {each.pid: each for each in processes}

    def lineage(process: Process) -> list[Process]:
        line = [process]
        while (parent := by_pid.get(line[-1].parent)) and parent not in line:
            line.append(parent)
        return line

    lines = {each.pid: lineage(each) for each in processes}
    wrapped = {
        outer.pid: line[0] for pid, line in lines.items() if pid in claimants for outer in line[1:]
    }
    return {
        pid: next((each for each in line if each.pid in claimants), wrapped.get(pid, line[-1]))
        for pid, line in lines.items()
    }


def could_run(process: Process, session: Unbound) -> bool:
    is_in_time = process.started <= session.modified + CLOCK_SLACK
    return is_in_time and not process.is_managed and session.cwd in (None, process.cwd)


def guess(
    session: Unbound,
    processes: Iterable[Process],
    busy: Collection[int],
    typed_at: Mapping[int, float],
) -> Process | None:
    """The likeliest in its directory. A busy one may have left its conversation for a new one."""
    candidates = [each for each in processes if could_run(each, session)]
    if session.cwd is None:
        free = [each for each in candidates if each.pid not in busy]
        return free[0] if len(free) == 1 else None

    def likelihood(process: Process) -> tuple[float, ...]:
        last_used = max(typed_at.get(process.pid, inf), process.started)
        return (
            was_started_for(process, session) and process.pid not in busy,
            last_used >= session.began - _TYPING_SLACK,
            process.pid not in busy,
            process.started <= (session.created or session.began),
            process.started,
        )

    return max(candidates, key=likelihood, default=None)
