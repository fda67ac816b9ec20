"""A patch of everything that a session has changed, made without writing to its repository."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from mjolnir.protocol.checkouts import SYNCED
from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.worker.checkout.changes.own_work import base_branches, made_commits, taken_in
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import Checkout, CheckoutRepository, Comparison, repository_of

# Records of `ls-files -t --stage`. Searching costs far less than splitting 20,000 of them.
_UNTRACKED = re.compile(rb"\0\? ([^\0]+)")
_GITLINK = re.compile(rb"\0. 160000 [^\t]+\t([^\0]+)")


def write_diff(
    checkout: Checkout,
    revision: str | None,
    repository_id: str | None,
    own_work: bool,
    write: Callable[[bytes], object],
) -> Comparison:
    """With `own_work`, what a repository has taken in from its base branch is left out."""
    chosen = repository_of(checkout, repository_id)
    git = Git.at(chosen["path"])
    base, head = _base(git, revision or chosen["base"]), git.head()
    parts = [(chosen, git, base, "")]
    for sibling in checkout["repositories"] if repository_id is None else []:
        if sibling is not chosen:
            other = Git.at(sibling["path"])
            prefix = os.path.relpath(other.path, git.path) + "/"
            parts.append((sibling, other, _base(other, sibling["base"]), prefix))
    for repository, part, since, prefix in parts:
        is_named = repository is chosen and revision
        upstream = [] if is_named else _taken_in(part, repository, own_work)
        # A person could not read the patch of a file that a filter such as git-crypt encrypts.
        decrypted = repository.get("unlocked", []) if own_work else []
        for chunk in _patch_beyond(part, since, upstream, prefix, decrypted):
            write(chunk)
        if upstream and repository is chosen:
            base = upstream[0]
    began_empty = not (revision or chosen["base"])
    descends = began_empty or head == base or bool(head and git.is_ancestor(base, head))
    return Comparison(base=base, head=head or git.empty_tree(), head_descends_from_base=descends)


def _taken_in(git: Git, repository: CheckoutRepository, own_work: bool) -> list[str]:
    """What a sync brought is always left out."""
    start, also = repository["start"], ("refs/heads", "refs/remotes") if own_work else ()
    tips = base_branches(repository, git.refs(SYNCED, *also))
    if start != repository["base"] or set(tips) <= {start}:
        return []
    return taken_in(git, start, git.head(), tips, made_commits(git))


def _patch_beyond(
    git: Git, base: str, upstream: list[str], prefix: str, decrypted: Sequence[str]
) -> Iterator[bytes]:
    """Against the base as it would be with those commits merged in."""
    if not upstream:
        yield from _patch(git, base, prefix, decrypted)
        return
    with scratch(temporary_scratch()) as directory:
        trial = TrialRepository(Git.create(directory, git.object_format(), bare=True), git)
        yield from _patch(
            trial.as_user, trial.brought_up_to(base, upstream, base), prefix, decrypted
        )


def _base(git: Git, revision: str | None) -> str:
    base = git.commit(revision) if revision else git.empty_tree()
    if base is None:
        raise WireError("refused", f"the base {revision!r} names no commit of this checkout")
    return base


def _patch(git: Git, base: str, prefix: str, decrypted: Sequence[str] = ()) -> Iterator[bytes]:
    listing = b"\0" + git.run("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
    untracked = [os.fsdecode(path) for path in _UNTRACKED.findall(listing)]
    gitlinks = {os.fsdecode(path) for path in _GITLINK.findall(listing)}
    populated = sorted(path for path in gitlinks if _is_repository(git, path))
    submodules = {path: commit for path in populated if (commit := _pinned(git, base, path))}
    # A repository that the base does not know is new work, so its files count as new files.
    embedded = [f"{path}/" for path in populated if path not in submodules]
    new = list(_files(git, untracked + embedded))
    with scratch(temporary_scratch()) as directory:
        view = git_index.with_index_copy(git, os.path.join(directory, "index")) if new else git
        # An entry without timestamps makes Git read the file, and nothing has to be stored.
        blob = git_index.EMPTY_BLOBS[len(base)]
        git_index.set_entries(
            view, (git_index.IndexEntry(path, "0", git_index.REGULAR, blob) for path in new)
        )
        yield from view.stream(
            # Git decrypts what it gives to a converter, so `cat` is enough.
            *(word for name in decrypted for word in ("-c", f"diff.{name}.textconv=cat")),
            *("diff-index", "--patch", "--binary", "--no-ext-diff"),
            "--textconv" if decrypted else "--no-textconv",
            "--ignore-submodules=dirty",
            # The lines that describe a rename never carry the prefix.
            "--no-renames" if prefix else "--find-renames",
            *(f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}", base, "--"),
        )
    for path, commit in submodules.items():
        yield from _patch(Git.at(os.path.join(git.path, path)), commit, f"{prefix}{path}/")


def _is_repository(git: Git, path: str) -> bool:
    directory = os.path.join(git.path, path)
    return not os.path.islink(directory) and os.path.exists(os.path.join(directory, ".git"))


def _pinned(git: Git, base: str, path: str) -> str | None:
    """The commit that the base gives a submodule, if the submodule has it."""
    commit = git.ask("rev-parse", "--quiet", "--verify", f"{base}:{path}")
    return commit and Git.at(os.path.join(git.path, path)).commit(commit)


def _files(git: Git, paths: list[str]) -> Iterator[str]:
    """These paths, with each nested repository replaced by the files that it does not ignore."""
    for path in paths:
        if _is_repository(git, path.rstrip("/")):
            inner = Git.at(os.path.join(git.path, path))
            listed = inner.records("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            yield from (os.path.join(path, name) for name in _files(inner, sorted(set(listed))))
        else:
            yield path
