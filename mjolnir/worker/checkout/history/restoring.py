"""Putting a repository's files, index and HEAD back as a snapshot has them."""

from __future__ import annotations

import os
from collections.abc import Collection

from mjolnir.protocol.history import RepositorySnapshot
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree, named, parents
from mjolnir.worker.checkout.changes.transaction import transaction
from mjolnir.worker.checkout.checkpoints.git_index import GITLINK, tree_entries
from mjolnir.worker.checkout.git import Git, joined
from mjolnir.worker.checkout.history.shadow import ShadowRepository, git_objects_of, with_objects
from mjolnir.worker.checkout.history.unfinished import end_unfinished, restore_unfinished


def restore_repository(
    shadow: ShadowRepository,
    now: RepositorySnapshot,
    expected: RepositorySnapshot,
    target: RepositorySnapshot,
    branches: dict[str, str],
    notices: list[str],
) -> None:
    """Only what `expected` holds is replaced, so going back to that loses nothing.

    `branches` are moved too. It can be repeated.
    """
    own = shadow.own
    assert own is not None
    # The tree of an unfinished operation is only in the shadow, even if that is still under way.
    if git_objects_of(now) != git_objects_of(target) or branches or target["unfinished"]:
        wanted = [*git_objects_of(target), *branches.values()]
        own.add_pack(shadow.reader.pack(wanted, own.present([now["head"] or "", *shadow.basis])))
    with transaction(own) as change:
        written, removed, spared = _plan(shadow, now, expected, target)
        write_files(shadow, target, written, change.files.new)
        change.commit([*written, *removed], [None, None], lambda: None)
    if left := spared | (set(now["skipped"]) - set(target["skipped"])):
        notices.append(f"The rewind left these as they are: {named(left)}.")
    if now["unfinished"]:
        end_unfinished(own)
    if unfinished := target["unfinished"]:
        restore_unfinished(own, unfinished, notices)
        branches = {**unfinished["branches"], **branches}
    elif now["index"] is None or now["index"] != target["index"]:
        own.run("read-tree", "--reset", target["index"] or target["head"] or own.empty_tree())
    own.set_refs({f"refs/heads/{name}": commit for name, commit in branches.items()})
    if (now["head"], now["branch"]) != (target["head"], target["branch"]):
        move_head(own, target)


def restore_home(shadow: ShadowRepository, now: str, target: str) -> None:
    with scratch(temporary_scratch()) as directory:
        git = shadow.git.using(GIT_INDEX_FILE=os.path.join(directory, "index"))
        git.run("read-tree", now)
        git.attempt("update-index", "-q", "--refresh")
        git.run("read-tree", "--reset", "-u", target)


def move_head(git: Git, target: RepositorySnapshot) -> None:
    ref = f"refs/heads/{target['branch']}" if target["branch"] else "HEAD"
    if target["head"]:
        git.run("update-ref", "--no-deref", "-m", "mj rewind", ref, target["head"])
    else:
        git.run("update-ref", "--no-deref", "-d", ref)
    if target["branch"]:
        git.run("symbolic-ref", "HEAD", ref)


def write_files(
    shadow: ShadowRepository, snapshot: RepositorySnapshot, paths: Collection[str], directory: str
) -> None:
    """A file that differed from the index was recorded as it was. The others need Git's filters."""
    staged = snapshot["index"] or snapshot["head"]
    raw = set(shadow.changed_paths(staged, snapshot["tree"])) if staged else set(paths)
    filtering = with_objects(shadow.own, shadow.objects) if shadow.own else shadow.reader
    with scratch(temporary_scratch()) as place:
        index = os.path.join(place, "index")
        shadow.reader.using(GIT_INDEX_FILE=index).run("read-tree", snapshot["tree"])
        for git, chosen in ((shadow.reader, raw & set(paths)), (filtering, set(paths) - raw)):
            git.using(GIT_INDEX_FILE=index).run(
                "checkout-index", f"--prefix={directory}/", "-z", "--stdin", feed=joined(chosen)
            )


def _plan(
    shadow: ShadowRepository,
    now: RepositorySnapshot,
    expected: RepositorySnapshot,
    target: RepositorySnapshot,
) -> tuple[set[str], set[str], set[str]]:
    """The paths to write, those to remove, and those that differ but must stay."""
    differing = set(shadow.changed_paths(now["tree"], target["tree"], "--ignore-submodules"))
    spared = differing & {
        *now["skipped"],
        *target["skipped"],
        *shadow.changed_paths(expected["tree"], now["tree"]),
    }
    wanted = {e.path for e in tree_entries(shadow.reader, target["tree"]) if e.mode != GITLINK}
    present = {each.path for each in tree_entries(shadow.reader, now["tree"])}
    removed = differing - wanted - spared
    removed -= _ignored(shadow, target, wanted, removed)
    tree = Tree(shadow.git.path)
    spared |= {
        path for path in (differing & wanted) - present if _is_obstructed(tree, path, removed)
    }
    return (differing & wanted) - spared, removed, spared


def _ignored(
    shadow: ShadowRepository, target: RepositorySnapshot, wanted: set[str], paths: set[str]
) -> set[str]:
    """Those that the snapshot's rules ignore. It could not hold them, though they were there."""
    with scratch(temporary_scratch()) as directory:
        rules = [path for path in wanted if os.path.basename(path) == ".gitignore"]
        write_files(shadow, target, rules, directory)
        found = shadow.git.in_work_tree(directory).attempt(
            "check-ignore", "--no-index", "-z", "--stdin", feed=joined(f"./{p}" for p in paths)
        )
    return {path[2:] for path in os.fsdecode(found.stdout).split("\0")[:-1]}


def _is_obstructed(tree: Tree, path: str, removed: set[str]) -> bool:
    """Whether something that is not recorded, such as an ignored file, is in a new file's way."""
    for step in [*parents(path), path]:
        full = os.path.join(tree.root, step)
        if tree.status(step) and (os.path.islink(full) or not os.path.isdir(full)):
            return step not in removed
    inside = (
        os.path.relpath(os.path.join(parent, name), tree.root)
        for parent, directories, names in os.walk(os.path.join(tree.root, path))
        for name in [*names, *(each for each in directories if os.path.islink(f"{parent}/{each}"))]
    )
    return not removed.issuperset(inside)
