"""Bringing a session's work into the user's own checkout.

Every merge is done on a bench first. The user's repository is written only after all of them
have succeeded, in an order that lets a killed job be run again.
"""

from __future__ import annotations

import os
import stat

from mjolnir.worker.checkout import index, operations
from mjolnir.worker.checkout import source as sources
from mjolnir.worker.checkout.archive import Archive
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import Repository
from mjolnir.worker.checkout.manifest import RepositoryState
from mjolnir.worker.checkout.merging import Bench, conflict, unmerged_paths
from mjolnir.worker.checkout.paths import Tree, find, named, parents
from mjolnir.worker.checkout.store import Store
from mjolnir.worker.checkout.verify import from_index, state_of, unpacked
from mjolnir.worker.wire import Json, WireError


def apply(
    archive: Archive, store: Store, repository: Repository, directory: str, as_commits: bool
) -> Json:
    state, user = state_of(archive.manifest, repository), _ready_repository(directory)
    if user.object_format() != state["object_format"]:
        raise WireError("refused", f"{user.path} is not a checkout of the session's project")
    if unresolved := [entry.path for entry in state["index"]["added"] if entry.stage != "0"]:
        raise WireError("refused", f"the session has unresolved conflicts in {named(unresolved)}")
    with unpacked(archive, state, store) as git:
        bench, empty = Bench(git, user), git.empty_tree()
        old_head = user.head()
        since, pending = _pending(git, repository, state["head"], old_head)
        heads = [old_head]
        for commit in pending if as_commits else []:
            heads.append(bench.replay(commit, heads[-1]))
        new_head = heads[-1]
        theirs = _session_tree(bench, archive, state)
        working, ours = _working_tree(bench, bench.changed_paths(since, theirs))
        merged = bench.merge(since, ours, theirs, "your own")
        staged = bench.with_user_index("staged").text("write-tree")
        restaged = bench.merge(old_head or empty, staged, new_head or empty, "your staged changes")
        _check_room(bench, ours, merged)

        if new_head and new_head != old_head:
            # `--strict`, because these objects came from wherever the agent ran.
            known = [old_head] if old_head else []
            user.add_pack(bench.as_user.pack([new_head, staged, restaged], known), "--strict")
        working.run("read-tree", "-m", "-u", ours, merged)
        if new_head and new_head != old_head:
            user.run("read-tree", "-m", "-i", staged, restaged)
            user.run("update-ref", "-m", "mj apply", "HEAD", new_head, old_head or "")
            user.attempt("update-index", "-q", "--refresh")
        return {
            "head": new_head,
            "commits": len(set(heads)) - 1,
            "files": bench.changed_paths(ours, merged),
            "notices": _left_behind(archive, state),
        }


def _ready_repository(directory: str) -> Git:
    top = sources.top_level(sources.existing_directory(directory))
    if top is None:
        raise WireError("refused", f"{directory} is not in a Git repository")
    user = Git.at(top)
    if operations.is_unfinished(user) or unmerged_paths(user):
        raise WireError("refused", f"finish the merge or rebase in {top} first")
    if os.path.exists(user.file("index.lock")):
        raise WireError("refused", f"another Git command is using {top}: its index is locked")
    return user


def _pending(
    git: Git, repository: Repository, head: str | None, user_head: str | None
) -> tuple[str, list[str]]:
    """The session's commits that the user lacks, oldest first, and the point that they follow."""
    since = repository["snapshot"] or repository["start"] or git.empty_tree()
    if head is None:
        return since, []
    began = [f"^{repository['start']}"] if repository["start"] else []
    commits = git.lines("rev-list", "--first-parent", "--reverse", head, *began, "--")
    lacking = set(commits)
    if user_head and commits:
        options = ("--cherry-pick", "--right-only", f"{user_head}...{head}")
        lacking = set(git.lines("rev-list", *options, *began, "--"))
    while commits and commits[0] not in lacking:
        since = commits.pop(0)
    return since, [commit for commit in commits if commit in lacking]


def _session_tree(bench: Bench, archive: Archive, state: RepositoryState) -> str:
    """A tree of the session's working files, converted as the user's own would be."""
    unchanged = from_index(bench.git, state)
    files = Tree(bench.empty_directory("session"))
    git = bench.with_index(
        bench.as_user.in_work_tree(files.root), state["head"] or bench.git.empty_tree()
    )
    index.update_paths(git, state["index"]["removed"], "--force-remove")
    index.set_entries(git, state["index"]["added"])
    deleted = set(state["absent"]).difference(state["index"]["skip_worktree"])
    index.update_paths(git, deleted, "--force-remove")
    for file in state["files"]:
        archive.extract(file, files)
    index.update_paths(git, (file["path"] for file in state["files"]), "--add", "--replace")
    modes = {p: index.EXECUTABLE if m & 0o100 else index.REGULAR for p, m in state["modes"].items()}
    index.set_entries(git, (e._replace(mode=modes[e.path]) for e in unchanged if e.path in modes))
    return git.text("write-tree")


def _working_tree(bench: Bench, touched: list[str]) -> tuple[Git, str]:
    """An index and a tree of the user's tracked files, and of any others in the session's way."""
    git, files = bench.with_user_index("working"), Tree(bench.as_user.path)
    git.run("add", "--update")
    paths = sorted({step for path in touched for step in (*parents(path), path)})
    present = [p for p in paths if (found := files.status(p)) and not stat.S_ISDIR(found.st_mode)]
    # These flags would hide the user's edits from the merge.
    flagged = {r[2:] for r in git.records("ls-files", "-v", "-z") if not r.startswith("H")}
    for option in ("--no-assume-unchanged", "--no-skip-worktree"):
        index.update_paths(git, flagged.intersection(present), option)
    index.update_paths(git, present, "--add", "--replace")
    return git, git.text("write-tree")


def _check_room(bench: Bench, ours: str, merged: str) -> None:
    """Git would clear a directory of ignored files to make room for a new file."""
    deleted = set(bench.changed_paths(ours, merged, "--diff-filter=D"))
    root = bench.as_user.path
    for path in bench.changed_paths(ours, merged, "--diff-filter=AT"):
        status = Tree(root).status(path)
        if status and stat.S_ISDIR(status.st_mode):
            inside = {f"{path}/{name}" for name in find(os.path.join(root, path), ["**"])}
            if inside - deleted:
                raise conflict(inside - deleted, "your untracked files")


def _left_behind(archive: Archive, state: RepositoryState) -> list[str]:
    nested = [
        other["path"]
        for other in archive.manifest["repositories"]
        if other["id"] is None
        and state["path"] in ("", *parents(other["path"]))
        and (other["objects"] or other["files"] or other["absent"])
    ]
    notices = [f"Work in nested repositories was not applied: {named(nested)}."] if nested else []
    if state["stashes"]:
        notices.append("The session's stashes were not applied.")
    return notices
