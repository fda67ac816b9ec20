"""Pushing a session's commits, and finding the work that has not been pushed."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree, append, named, read_bytes
from mjolnir.worker.checkout.checkpoints.archive import Archive
from mjolnir.worker.checkout.checkpoints.ignored_files import IgnoredFiles
from mjolnir.worker.checkout.checkpoints.manifest import RepositoryState
from mjolnir.worker.checkout.checkpoints.project_store import borrow
from mjolnir.worker.checkout.creating.hooks import persons_hooks, with_persons_pre_push
from mjolnir.worker.checkout.creating.source import current_settings, surviving
from mjolnir.worker.checkout.git import OBJECT_ID, Git, joined, without_credentials
from mjolnir.worker.checkout.layout import Checkout, CheckoutRepository, below, repository_of
from mjolnir.worker.checkout.records import read_basis
from mjolnir.worker.checkout.settings import configure
from mjolnir.worker.checkout.status import CheckoutStatus, loose_paths

_ASKING_SECONDS = 5


def push(checkout: Checkout, branch: str, repository_id: str | None) -> Json:
    """Guarded by the hooks of the source. Those in the checkout may be the agent's."""
    repository = repository_of(checkout, repository_id)
    git = Git.at(repository["path"])
    uncommitted = len(git.changed_paths())
    source = surviving(repository["source"]) if checkout["managed"] else git
    git = git.with_hooks(persons_hooks(source))
    return {**push_commit(git, git.head(), branch), "uncommitted": uncommitted}


def push_saved(
    git: Git, archive: Archive, state: RepositoryState, repository: CheckoutRepository, branch: str
) -> Json:
    """From a throwaway repository to the recorded remote, which no archive can redirect."""
    head, source = state["head"], surviving(repository["source"])
    configure(git, current_settings(repository, source))
    for file in state["git_files"]:
        if file["path"].startswith("lfs/objects/"):
            archive.extract(file, Tree(git.path))
    if source and os.path.isdir(source.file("lfs/objects")):
        # Git LFS finds the source's files, which may not have been pushed, beside its objects.
        borrow(git, source.file("objects"))
        os.makedirs(git.file("lfs/objects"), exist_ok=True)
    if os.path.isdir(git.file("lfs/objects")) and not git.ask("config", "filter.lfs.clean"):
        raise WireError("refused", "the session's commits need Git LFS, which is not set up here")
    if head:
        # Git LFS gives up in a repository without a ref.
        git.set_refs({"refs/heads/pushed": head})
    git = with_persons_pre_push(git, source)
    return {**push_commit(git, head, branch), "uncommitted": state["uncommitted"]}


def note_pushed(checkout: Checkout, pushed: Json) -> None:
    """Tell a checkout of a push that was made for it from elsewhere."""
    tracking = f"refs/remotes/{pushed['remote']}/{pushed['branch']}"
    Git.at(repository_of(checkout)["path"]).set_refs({tracking: pushed["head"]})


def push_commit(git: Git, head: str | None, branch: str, remote: str | None = None) -> Json:
    if not git.is_branch_name(branch):
        raise WireError("refused", f"{branch!r} is not a valid branch name")
    remote = remote or git.ask("config", "remote.pushDefault") or "origin"
    name = without_credentials(remote)
    if remote not in git.lines("remote"):
        raise WireError("refused", f"this checkout has no remote named {name} to push to")
    if head is None:
        raise WireError("refused", "there is no commit to push")
    # Git LFS would upload from a hook in the checkout, and those are not run.
    if os.path.isdir(git.file("lfs/objects")) and git.ask("config", "filter.lfs.clean"):
        git.run("lfs", "push", "--", remote, head)
        git = git.using(GIT_LFS_SKIP_PUSH="1")
    options = ("--quiet", "--no-follow-tags")
    git.run("push", *options, "--", remote, f"{head}:refs/heads/{branch}")
    return {"branch": branch, "remote": name, "head": head}


def unpublished_work(checkout: Checkout, with_ignored: bool, landed: str | None) -> str | None:
    """A sentence on the work that only this checkout is known to hold, if there is any."""
    if not checkout["managed"]:
        return None
    root = checkout["root"]
    files, nested = loose_paths(checkout)
    found = [f"{_counted(len(files), 'file')} outside the repositories"] if files else []
    known = {repository["destination"]: repository for repository in checkout["repositories"]}
    pending, ignored = [*known, *nested], IgnoredFiles("", {})
    for path in pending:
        git = Git.at(below(root, path))
        if work := list(_work(git, known.get(path), landed)):
            found.append(f"{path or 'the repository'} has {', '.join(work)}")
        listing = CheckoutStatus(git)
        pending += (below(path, inner) for inner in listing.nested)
        if with_ignored:
            ignored.search(path, listing)
    if paths := [*ignored.files, *ignored.repositories]:
        found.append(f"Git ignores {named(paths)}")
    return f"Not known to be on a remote: {'; '.join(found)}." if found else None


def _work(git: Git, repository: CheckoutRepository | None, landed: str | None) -> Iterator[str]:
    refs = git.refs()
    # The stash is counted apart, and refs/mj/ holds only what the session began with, and reviews.
    elsewhere = ("refs/remotes/", "refs/mj/", "refs/stash")
    tips = [git.head() or "", *(to for name, to in refs.items() if not name.startswith(elsewhere))]
    revisions = [*filter(OBJECT_ID.fullmatch, tips), *(f"^{name}" for name in read_basis(git))]
    revisions += (
        f"^{name}" for name in git.present([*git.refs("refs/remotes").values(), landed or ""])
    )
    unpushed = _count(git, revisions)
    if unpushed and repository and repository["origin"]:
        unpushed = _count_after_asking(git, repository, revisions)
    counts = {
        "unpushed commit": unpushed,
        "uncommitted change": len(git.changed_paths()),
        "stashed change": len(git.lines("stash", "list")) if "refs/stash" in refs else 0,
    }
    return (_counted(count, noun) for noun, count in counts.items() if count)


def _count(git: Git, revisions: list[str]) -> int:
    options = ("--count", "--stdin", "--not", "--remotes")
    return int(git.text("rev-list", *options, feed=joined(revisions, "\n")))


def _count_after_asking(git: Git, repository: CheckoutRepository, revisions: list[str]) -> int:
    """A push or pull by URL, or somebody else's push, leaves no trace in the checkout's refs."""
    with scratch(temporary_scratch()) as directory:
        view = Git.create(directory, git.object_format(), bare=True)
        borrow(view, git.file("objects"))
        if shallow := read_bytes(git.file("shallow")):
            append(view.file("shallow"), shallow)
        configure(view, current_settings(repository, surviving(repository["source"])))
        with suppress(subprocess.TimeoutExpired):
            view.attempt("fetch", "--quiet", "--no-tags", "--all", seconds=_ASKING_SECONDS)
        return _count(view, revisions)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
