"""What takes up space in the data and cache directories, and what frees it."""

import glob
import os
import shlex
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import counted, one_line, size
from mjolnir.cli.machine.checks import Check
from mjolnir.client.api import Client
from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import SessionList, SessionView
from mjolnir.disk_reserve import DiskReserve

# Each of these holds a directory for each session.
_PARTS = {"checkouts": "checkout", "workers": "worker", "sessions": "archives"}
_BLOCK_BYTES = 512


class _DiskUsage:
    """Counts as `du` does: links are not followed, and a file with several names counts once."""

    def __init__(self) -> None:
        self._seen: set[tuple[int, int]] = set()

    def measure(self, top: str) -> int:
        total, pending = 0, [top]
        while pending:
            # Sessions go on working meanwhile.
            with suppress(OSError):
                status = os.lstat(path := pending.pop())
                if stat.S_ISDIR(status.st_mode):
                    pending += _children(path)
                elif status.st_nlink > 1:
                    if (identity := (status.st_dev, status.st_ino)) in self._seen:
                        continue
                    self._seen.add(identity)
                total += status.st_blocks * _BLOCK_BYTES
        return total


def check_disk(app: App, most_sessions: int | None) -> Iterator[Check]:
    """The largest sessions come first. Those past `most_sessions` are summed up."""
    usage, data = _DiskUsage(), app.locations.data_dir
    if os.path.isdir(data) and (shortage := DiskReserve(data).shortage()):
        destroy, suspend = app.command_line("destroy"), app.command_line("suspend")
        advice = f"Free some space. `{destroy}` and `{suspend}` have a reserve to work with."
        yield Check("disk", "fixable", shortage, advice)
    yield from _check_sessions(app, _by_session(usage, data), most_sessions)
    if projects := _children(os.path.join(data, "projects")):
        used = size(sum(map(usage.measure, projects)))
        detail = f"{used}: the Git history of {counted(len(projects), 'project')}"
        advice = f"`{app.command_line('destroy')}` of a project's last session frees its share."
        yield Check("disk history", "ready", detail, advice)
    for adapter in filter(os.path.isdir, _children(f"{app.locations.cache_dir}/harnesses")):
        detail = f"{size(usage.measure(adapter))}: an agent's adapter, installed again when needed"
        advice = f"While no session uses it, `rm -r {shlex.quote(adapter)}` frees it."
        yield Check(f"disk {os.path.basename(adapter)}", "ready", detail, advice)
    listed = (*_PARTS, "projects", "sandboxes")
    rest = [each for each in _children(data) if os.path.basename(each) not in listed]
    if rest:
        used = size(sum(map(usage.measure, rest)))
        yield Check(
            "disk other", "ready", f"{used}: transcripts, logs, programs and reserve in {data}"
        )


def _by_session(usage: _DiskUsage, data: str) -> list[tuple[str, dict[str, int]]]:
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for directory, part in _PARTS.items():
        for path in _children(os.path.join(data, directory)):
            # A checkout that is being made is `.ID.partial-...`.
            parts = found[os.path.basename(path).lstrip(".").partition(".")[0]]
            parts[part] = parts.get(part, 0) + usage.measure(path)
    for root in _children(os.path.join(data, "sandboxes")):
        for checkout in glob.glob(f"{glob.escape(root)}/checkouts/*")[:1]:
            found[os.path.basename(checkout).partition("-")[0]]["sandbox"] = usage.measure(root)
    return sorted(found.items(), key=lambda each: -sum(each[1].values()))


def _check_sessions(
    app: App, used: list[tuple[str, dict[str, int]]], most: int | None
) -> Iterator[Check]:
    known, shown = _known_sessions(app), used[:most]
    for session, parts in shown:
        name = f"disk {session[:SHORT_ID]}"
        shares = ", ".join(f"{part} {size(each)}" for part, each in parts.items())
        detail = f"{size(sum(parts.values()))}: {shares}"
        if known is None:
            yield Check(name, "ready", detail, _advice(app, session, parts))
        elif found := known.get(session):
            detail += f" ({found.lifecycle}: {one_line(found.title, 40)})"
            yield Check(name, "ready", detail, _advice(app, session, parts))
        else:
            advice = f"`{app.command_line('recover scan')}` shows what can be done with it."
            yield Check(name, "warning", f"{detail} (of no known session)", advice)
    if rest := used[len(shown) :]:
        total = size(sum(sum(parts.values()) for _, parts in rest))
        advice = f"`{app.command_line('doctor')} --json` lists each."
        yield Check("disk", "ready", f"{total}: {counted(len(rest), 'smaller session')}", advice)


def _advice(app: App, session: str, parts: dict[str, int]) -> str:
    destroy = f"`{app.command_line('destroy', session)}` frees it all and discards the work."
    if parts.keys() == {"archives"}:
        return destroy
    return f"`{app.command_line('suspend', session)}` frees all but the archives.\n{destroy}"


def _known_sessions(app: App) -> dict[str, SessionView] | None:
    """None if no daemon can say."""
    try:
        listed = Client(app.locations.socket).get("/sessions", SessionList).sessions
    except ClientError:
        return None
    return {each.id: each for each in listed}


def _children(directory: str) -> list[str]:
    try:
        return [os.path.join(directory, name) for name in sorted(os.listdir(directory))]
    except OSError:
        return []
