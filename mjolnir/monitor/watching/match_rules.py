"""Which process runs which session. Pure."""

from collections.abc import Collection, Iterable, Sequence

from attrs import frozen

from mjolnir.monitor.boundaries import Process

# A process's start is known only to about a second.
CLOCK_SLACK = 2


@frozen
class Unbound:
    cwd: str | None
    began: float
    modified: float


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


def guess(session: Unbound, processes: Iterable[Process], busy: Collection[int]) -> Process | None:
    """By directory and time. One that is busy may have cleared its conversation for a new one."""
    candidates = [each for each in processes if could_run(each, session)]
    if session.cwd is None:
        free = [each for each in candidates if each.pid not in busy]
        return free[0] if len(free) == 1 else None

    def likelihood(process: Process) -> tuple[bool, bool, float]:
        return process.pid not in busy, process.started <= session.began, process.started

    return max(candidates, key=likelihood, default=None)
