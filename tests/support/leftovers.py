"""Checking that a daemon at rest holds what its sessions need, and nothing else."""

import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from mjolnir.store.sessions import ENVIRONMENTS, OPERATIONS, sessions_in
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.system.processes import mark_of
from tests.support.daemon import wait_until
from tests.support.processes import is_job_server, processes_under


def assert_tidy(daemon):
    """Dying processes and automatic checkpoints are given time to end."""

    def is_tidy():
        nonlocal found
        with suppress(FileNotFoundError):
            found = _leftovers(daemon)
        return found == {}

    found = None
    try:
        wait_until(is_tidy, timeout=60)
    except AssertionError:
        raise AssertionError(f"left over or missing: {found}") from None


def _leftovers(daemon):
    with closing(sqlite3.connect(daemon.locations.database)) as db:
        db.row_factory = sqlite3.Row
        db.execute("BEGIN")
        sessions = sessions_in(db, None)
        operations, environments = OPERATIONS.select(db, "1"), ENVIRONMENTS.select(db, "1")
    live = [each for each in sessions if each.record.phase.is_live]
    ids, records, data = [s.record.id for s in live], [s.record for s in sessions], daemon.data_dir
    archives = [f"{each.id}/{each.checkpoint.file}" for each in records if each.checkpoint]
    # While a project has live sessions, a repository is kept in which to merge them.
    kept = [Path(each).parent.name for each in _names(data / "spool", "*/HEAD")] if live else []
    scratch = [name for name in _names(data / "spool", "*") if name not in kept]
    saved = [name for name in _names(data / "sessions", "*/*") if "/applied-" not in name]
    found = {
        "operations": operations,
        "environments": _difference([each.owner_id for each in environments], ids),
        "gates": [gate for each in live for gate in each.conversation.state.gates],
        "checkouts": _difference(_names(data / "checkouts", "*"), ids),
        "workers": _difference(_names(data / "workers", "*"), ids),
        "archives": _difference(saved, archives),
        "checkpoints": set(_names(data / "sessions", "*")) - {each.id for each in records},
        "histories": set(_names(data / "projects", "*")) - {r.project.key for r in records},
        "scratch": [*scratch, *_names(data, "**/*.partial-*")],
        "processes": _difference(_processes(data), [_mark(data, each) for each in ids * 2]),
    }
    return {name: value for name, value in found.items() if value}


def _processes(data_dir):
    """A live session has two, its worker and its agent, which carry its mark."""
    for process in processes_under(f"{data_dir}/"):
        with suppress(psutil.Error):
            if not is_job_server(process):
                yield process.environ().get(MARK_VARIABLE) or " ".join(process.cmdline())


def _mark(data_dir, session_id):
    return mark_of(str(data_dir / "workers" / session_id))


def _names(directory, pattern):
    return [str(path.relative_to(directory)) for path in Path(directory).glob(pattern)]


def _difference(found, expected):
    excess = Counter(found)
    excess.subtract(expected)
    return {name: count for name, count in excess.items() if count}
