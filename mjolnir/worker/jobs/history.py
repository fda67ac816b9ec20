"""Jobs on a session's turn history. In each request, `history` is its directory."""

from __future__ import annotations

from typing import cast

from mjolnir.protocol import Json
from mjolnir.protocol.history import PRIVATE_HOME, FilesSnapshot
from mjolnir.system.paths import named
from mjolnir.worker.checkout.history.shadow import branches_of
from mjolnir.worker.checkout.history.store import HistoryStore
from mjolnir.worker.checkout.layout import Checkout, repository_of
from mjolnir.worker.jobs.job import Job


def run_record_files(job: Job) -> Json:
    """Take a snapshot, for a worker whose checkout is in a sandbox.

    Request: `RecordRequest`
    Result: `Recorded`
    """
    from mjolnir.worker.checkout.history.recording import RecordRequest, record

    return dict(record(cast(RecordRequest, job.request), {}))


def run_turn_diff(job: Job) -> Json:
    """Write the patch between two snapshots.

    Request: {checkout, history, before, after}
    Data out and result: as for `diff`.
    """
    store, before, after = _store(job), job.request["before"], job.request["after"]
    with store.locked():
        store.require(before, after)
        for name in sorted(_shared(before, after), key=store.prefix):
            prefix = store.prefix(name)
            for chunk in store.readable(name).reader.stream(
                *("diff-tree", "--patch", "--binary", "--no-ext-diff", "--no-textconv"),
                "--no-renames" if prefix else "--find-renames",
                *(f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"),
                *(before[name]["tree"], after[name]["tree"], "--"),
            ):
                job.write(chunk)
        primary = repository_of(store.checkout)["destination"]
        git = store.shadow(primary).reader
        base, head = before[primary]["head"], after[primary]["head"]
        descends = base is None or bool(head and git.is_ancestor(base, head))
    empty = git.empty_tree()
    return {"base": base or empty, "head": head or empty, "head_descends_from_base": descends}


def run_branch_tips(job: Job) -> Json:
    """Check that a snapshot is kept, and find the branches that restoring it would move.

    Request: {checkout, history, target}
    Result: {branches: {a repository's path: {branch: commit}}}
    """
    store, target = _store(job), job.request["target"]
    branches = {}
    with store.locked():
        store.require(target)
    for name in _shared(target, target):
        if own := store.readable(name).own:
            tips = {each: own.commit(f"refs/heads/{each}") for each in branches_of(target[name])}
            branches[name] = {branch: tip for branch, tip in tips.items() if tip}
    return {"branches": branches}


def run_restore_files(job: Job) -> Json:
    """Put the checkout back as a snapshot has it. It can be repeated.

    Request: {checkout, history, now: a snapshot that was just taken, expected: the only one whose
              files may be replaced, target, branches: from `branch_tips`, to move as well}
    Result: {notices: [sentence]}
    """
    from mjolnir.worker.checkout.history.restoring import restore_repository
    from mjolnir.worker.checkout.history.submodules import revive

    store, notices = _store(job), cast("list[str]", [])
    now, expected, target = (job.request[each] for each in ("now", "expected", "target"))
    with store.locked():
        store.require(now, expected, target)
        for name in sorted(_shared(target, target)):
            if not (present := now.get(name) or revive(store, name, target[name])):
                notices.append(f"The rewind could not bring back the repository {named([name])}.")
                continue
            sides = present, expected.get(name, present), target[name]
            branches = job.request["branches"].get(name, {})
            restore_repository(store.shadow(name), *sides, branches, notices)
    return {"notices": notices}


def run_restore_home(job: Job) -> Json:
    """Put an agent's private home back as a snapshot has it. It can be repeated.

    Request: {history, now, target}
    Result: {}
    """
    from mjolnir.worker.checkout.history.restoring import restore_home

    request = job.request
    store = HistoryStore(request["history"], cast(Checkout, {"repositories": []}))
    trees = (request[each][PRIVATE_HOME]["tree"] for each in ("now", "target"))
    with store.locked():
        restore_home(store.shadow(PRIVATE_HOME), *trees)
    return {}


def run_copy_snapshot(job: Job) -> Json:
    """Make a scratch checkout from a snapshot, in place of the last one of that name.

    Request: {checkout, history, files: the snapshot, name, share: whether to link `node_modules`}
    Result: {checkout}. The caller removes its root.
    """
    from mjolnir.worker.checkout.scratch_copies import copy_snapshot, new_copy

    store, request = _store(job), job.request
    with store.locked():
        store.require(request["files"])
        copy = new_copy(store.checkout, request["name"])
        copy_snapshot(store, request["files"], copy["root"], request["share"])
    return {"checkout": copy}


def run_snapshot_send(job: Job) -> Json:
    """Write a pack of one repository's snapshot.

    Request: {checkout, history, files: the snapshot, known: [objects to leave out]}
    Result: {}
    """
    store, files = _store(job), job.request["files"]
    primary = repository_of(store.checkout)["destination"]
    with store.locked():
        store.require(files)
        for chunk in store.shadow(primary).pack([files[primary]], job.request["known"]):
            job.write(chunk)
    return {}


def _store(job: Job) -> HistoryStore:
    return HistoryStore(job.request["history"], job.request["checkout"])


def _shared(first: FilesSnapshot, *others: FilesSnapshot) -> set[str]:
    """The repositories that each of the snapshots holds."""
    return set(first).intersection(*others) - {PRIVATE_HOME}
