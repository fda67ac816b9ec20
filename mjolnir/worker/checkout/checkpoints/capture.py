"""Writing a checkout into an archive, without changing it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable

from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import IgnoredRules
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import all_parents, is_work_path, named, read_bytes
from mjolnir.worker.checkout.changes.own_work import made_commits
from mjolnir.worker.checkout.checkpoints import git_state
from mjolnir.worker.checkout.checkpoints.agent_files import AgentFiles, add_native
from mjolnir.worker.checkout.checkpoints.archive import ArchiveWriter
from mjolnir.worker.checkout.checkpoints.git_index import staged_objects
from mjolnir.worker.checkout.checkpoints.ignored_files import DIRECTORY_PERMISSIONS, IgnoredFiles
from mjolnir.worker.checkout.checkpoints.manifest import (
    FORMAT,
    VERSION,
    Manifest,
    RepositoryState,
    Stash,
)
from mjolnir.worker.checkout.checkpoints.remotes import read_remotes
from mjolnir.worker.checkout.checkpoints.turn_history import add_history
from mjolnir.worker.checkout.creating.source import is_partial_clone
from mjolnir.worker.checkout.git import OBJECT_ID, Git, GitError
from mjolnir.worker.checkout.history.store import HistoryStore
from mjolnir.worker.checkout.layout import Checkout, CheckoutRepository, below
from mjolnir.worker.checkout.records import read_basis
from mjolnir.worker.checkout.status import (
    CheckoutStatus,
    Differences,
    holds_work,
    is_linked_worktree,
    linked_worktrees,
    loose_paths,
)

# Looks for a repository's ignored files, and gives the ignored repositories among them.
_Search = Callable[[str, CheckoutStatus], list[str]]


def capture(
    checkout: Checkout,
    session: object,
    transcript: Iterable[bytes],
    native: AgentFiles | None,
    write: Callable[[bytes], object],
    progress: Callable[[str], None],
    rules: IgnoredRules | None = None,
    history: str | None = None,
) -> Json:
    """Without `rules`, no ignored file is taken. `history` is the turn history's directory."""
    progress("Looking for changes")
    files, repositories = loose_paths(checkout)
    obstacles = [
        f"{named([path])}, whose name Git reserves" for path in files if not is_work_path(path)
    ]
    primary = next((r["destination"] for r in checkout["repositories"] if r["primary"]), "")
    ignored = IgnoredFiles(primary, rules or {})
    search = ignored.search if rules is not None else lambda path, listing: []
    if checkout["managed"]:
        listings = _list_managed(checkout, repositories, obstacles, search)
    else:
        listings = _list_in_place(checkout, obstacles, search)
    if obstacles and checkout["managed"]:
        raise WireError("refused", f"a checkpoint cannot carry {'; '.join(obstacles)}")
    omitted = obstacles + ignored.settle()
    known = {repository["destination"]: repository for repository in checkout["repositories"]}
    with ArchiveWriter(write, progress) as writer:
        states = [
            _state(writer, path, listing, known.get(path), checkout["managed"], ignored)
            for path, listing in listings.items()
            if ignored.is_kept(path)
        ]
        store = HistoryStore(history, checkout) if history else None
        manifest = Manifest(
            format=FORMAT,
            version=VERSION,
            repositories=states,
            files=writer.add_files(checkout["root"], files),
            native=add_native(writer, native) if native else [],
            session=writer.add([json.dumps(session).encode()]),
            transcript=writer.add(transcript),
            omitted=omitted,
            ignored=writer.add_files_at(ignored.files),
            directories=_loose_directories(checkout["root"], files) | ignored.directories,
            history=add_history(writer, store, states, omitted) if store else None,
        )
        sha256, size = writer.finish(manifest)
    return {"sha256": sha256, "size": size, "omitted": omitted}


def _loose_directories(root: str, files: list[str]) -> dict[str, int]:
    paths = all_parents(files)
    return {path: os.lstat(below(root, path)).st_mode & DIRECTORY_PERMISSIONS for path in paths}


def _shallow_commits(git: Git) -> list[str]:
    return sorted(read_bytes(git.file("shallow")).decode().split())


def _list_managed(
    checkout: Checkout, loose: list[str], obstacles: list[str], search: _Search
) -> dict[str, CheckoutStatus]:
    listings, worktrees = {}, set()
    pending = [repository["destination"] for repository in checkout["repositories"]] + loose
    for path in pending:
        git = Git.at(below(checkout["root"], path))
        if git.attempt("rev-parse", "--git-dir").returncode or is_partial_clone(git):
            obstacles.append(f"{named([git.path])}, a repository that is damaged or partial")
            continue
        if is_linked_worktree(git.path):
            worktrees.add(git.path)
            continue
        listing = listings[path] = CheckoutStatus(git)
        obstacles += [f"{obstacle} (in {named([git.path])})" for obstacle in listing.obstacles]
        worktrees.update(linked_worktrees(git))
        pending += [below(path, inner) for inner in listing.nested] + search(path, listing)
    if unsaved := [path for path in worktrees if holds_work(Git.at(path))]:
        obstacles.append(f"the changes in the linked worktree {named(unsaved)}")
    return listings


def _list_in_place(
    checkout: Checkout, obstacles: list[str], search: _Search
) -> dict[str, CheckoutStatus]:
    """The directory stays where it is, so what cannot be carried is only noted."""
    listings = {}
    for repository in checkout["repositories"]:
        git = Git.at(repository["path"])
        if is_partial_clone(git):
            obstacles.append(f"{git.path}, a partial clone")
            continue
        listing = listings[repository["destination"]] = CheckoutStatus(git)
        obstacles += listing.obstacles
        nested = listing.nested + search(repository["destination"], listing)
        obstacles += [f"the nested repository {named([path])}" for path in nested]
    return listings


def _state(
    writer: ArchiveWriter,
    path: str,
    listing: CheckoutStatus,
    known: CheckoutRepository | None,
    managed: bool,
    ignored: IgnoredFiles,
) -> RepositoryState:
    git, branch = listing.git, listing.git.branch()
    directory = git.text("rev-parse", "--absolute-git-dir")
    refs = git.refs() if managed else _own_refs(git, branch)
    stashes = _stashes(git) if "refs/stash" in refs else []
    began = [known["base"] or "", known["start"] or ""] if known else []
    if not managed:
        began += (to for name, to in refs.items() if name.startswith("refs/remotes/"))
    basis = {*read_basis(git), *git.present(filter(OBJECT_ID.fullmatch, began))}
    needed = {
        *filter(OBJECT_ID.fullmatch, [listing.head or "", *refs.values()]),
        *(stash["commit"] for stash in stashes),
        *staged_objects(listing.index),
        *git_state.named_objects(git, directory),
    }
    objects = sorted(needed - basis)
    differences = Differences(listing, read_all=ignored.is_whole)
    files = writer.add_files(git.path, sorted(differences.changed))
    vanished = differences.changed.difference(file["path"] for file in files)
    remotes, upstreams = read_remotes(git)
    return RepositoryState(
        id=known["id"] if known else None,
        path=path,
        object_format=git.object_format(),
        head=listing.head,
        branch=branch,
        refs=refs,
        stashes=stashes,
        upstreams={k: v for k, v in upstreams.items() if managed or k == branch},
        shallow=_shallow_commits(git),
        basis=sorted(basis),
        objects=objects,
        pack=writer.add(git.pack(objects, basis)) if objects else None,
        index=listing.index,
        files=files,
        absent=sorted(differences.absent | vanished),
        crlf=sorted(differences.crlf),
        modes=differences.modes,
        git_files=writer.add_files(directory, git_state.carried_files(directory, managed)),
        remotes=remotes,
        made=made_commits(git),
        uncommitted=_uncommitted(git),
        ignored=path in ignored.repositories,
    )


def _uncommitted(git: Git) -> int | None:
    """A broken filter makes `git status` fail, and must not keep the work from being saved."""
    try:
        return len(git.changed_paths())
    except GitError:
        return None


def _own_refs(git: Git, branch: str | None) -> dict[str, str]:
    """In a user's repository, only the branch that the session is on, and its upstream."""
    if branch is None:
        return {}
    name = f"refs/heads/{branch}"
    names = {name, git.text("for-each-ref", "--format=%(upstream)", name)}
    return {name: to for name, to in git.refs(*filter(None, names)).items() if name in names}


def _stashes(git: Git) -> list[Stash]:
    # `git stash list` would follow the user's settings for `git log`.
    options = ("--walk-reflogs", "--no-show-signature", "--date=raw", "--encoding=none", "-z")
    stashes = []
    for record in git.records(
        "log", *options, "--format=%H %gd %gn <%ge>%n%gs", "refs/stash", "--"
    ):
        if fields := re.fullmatch(r"(\w+) \S*\{(.*?)\} (.*)\n(.*)", record):
            stashes.append(Stash(commit=fields[1], log=f"{fields[3]} {fields[2]}\t{fields[4]}"))
    return stashes[::-1]
