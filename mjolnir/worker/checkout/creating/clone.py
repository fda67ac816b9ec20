"""Making one repository of a checkout, at the starting point that was asked for."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mjolnir.protocol.checkouts import ORIGIN
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, append, named, read_bytes
from mjolnir.worker.checkout.changes.own_work import default_names
from mjolnir.worker.checkout.checkpoints.git_index import GITLINK, tree_entries
from mjolnir.worker.checkout.checkpoints.remotes import read_remotes
from mjolnir.worker.checkout.creating import source as sources
from mjolnir.worker.checkout.creating.hooks import copy_filter_files, copy_hooks
from mjolnir.worker.checkout.creating.partial_clones import complete
from mjolnir.worker.checkout.git import OBJECT_ID, Git, GitError, joined, without_credentials
from mjolnir.worker.checkout.layout import CheckoutRepository, RepositorySelection, SourceRequest
from mjolnir.worker.checkout.records import write_basis
from mjolnir.worker.checkout.settings import (
    Setting,
    configure,
    filter_of,
    is_of_remotes,
    no_repository,
    own_settings,
    portable_settings,
    secret_filters,
    split_origin,
)

_BASE_REF = "refs/mj/base"
_TRACKING = "refs/remotes/origin/"
# Set only after the files are checked out, so that Git LFS reads them from the source itself.
_SET_LAST = re.compile(r"(remote|branch|lfs)\..+")


class Clone:
    def __init__(
        self, source: SourceRequest, path: str, selection: RepositorySelection, notices: list[str]
    ) -> None:
        self._source = source
        self._url = source["source"]
        self._name = without_credentials(self._url)
        self._path = path
        self._selection = selection
        self._notices = notices
        self._local = sources.local_repository(self._url)
        self._isolated = bool(selection.get("no_later_history"))
        origin, own = split_origin(own_settings(self._local) if self._local else [])
        secret = secret_filters(own)
        self._origin = origin or self._url
        self._unlocked = [] if selection.get("leaving") else secret
        self._locked = set(secret).difference(self._unlocked)
        self._settings = list(filter(self._is_taken, own))

    def make(self) -> CheckoutRepository:
        isolated, local = self._isolated, self._local
        git = self._initialise() if isolated else self._clone()
        configure(git, (pair for pair in self._settings if not _SET_LAST.fullmatch(pair[0])))
        if local and sources.has_work_tree(local):
            copy_filter_files(local, git, self._unlocked)
            if not isolated:
                self._mirror(git, local)
        branch, start = self._starting_point(git)
        if local and not isolated and sources.is_partial_clone(local):
            complete(git, local, start, self._notices)
        self._check_out(git, branch, start)
        base = self._base(git, start)
        if base and (self._selection.get("base") or not isolated):
            git.set_refs({_BASE_REF: base})
        self._set_remotes(git, branch)
        if local and sources.has_work_tree(local):
            copy_hooks(local, git)
        portable = split_origin(portable_settings(local or no_repository()))[1]
        submodules = {} if isolated else self._submodules(git, start)
        write_basis(git, [*git.refs().values(), start or ""])
        return CheckoutRepository(
            id=self._source["id"],
            path=self._path,
            destination=self._source["destination"],
            primary=self._source["primary"],
            source=self._name,
            origin=None if isolated else without_credentials(self._origin),
            base=base,
            start=start,
            snapshot=None,
            branch=branch,
            branched_from=self._branched_from(git),
            config=[list(pair) for pair in portable if self._is_taken(pair)],
            unlocked=self._unlocked,
            default_branches=default_names(git, branch),
            submodules=submodules,
        )

    def _is_taken(self, setting: Setting) -> bool:
        key = setting[0]
        if self._local and not sources.has_work_tree(self._local):
            # A server's refspecs write to its own branches.
            return key.startswith("user.") or (key.endswith("url") and not self._isolated)
        return filter_of(key) not in self._locked and not (self._isolated and is_of_remotes(key))

    def _set_remotes(self, git: Git, branch: str | None) -> None:
        """With the upstreams. A branch that `at` makes has none."""
        settings = [pair for pair in self._settings if _SET_LAST.fullmatch(pair[0])]
        section = f"branch.{branch}"
        if self._selection.get("at"):
            settings = [pair for pair in settings if pair[0].rpartition(".")[0] != section]
        elif branch and f"{section}.merge" not in dict(settings) and git.commit(_TRACKING + branch):
            settings += [
                (f"{section}.remote", "origin"),
                (f"{section}.merge", f"refs/heads/{branch}"),
            ]
        if not self._isolated:
            git.run("config", "--remove-section", "remote.origin")
            settings.insert(0, (ORIGIN, self._origin))
        # `git clone` has given one branch an upstream already.
        for name in read_remotes(git)[1]:
            if f"branch.{name}.merge" in dict(settings):
                git.run("config", "--remove-section", f"branch.{name}")
        configure(git, settings)

    def _initialise(self) -> Git:
        if self._local and self._local.text("rev-parse", "--is-shallow-repository") == "true":
            raise WireError("refused", f"{self._name} is shallow, so it lacks the earlier history")
        return Git.create(self._path, "sha256" if len(self._selection["at"] or "") > 40 else "sha1")

    def _clone(self) -> Git:
        try:
            # With --dissociate the clone borrows no objects, even if its source does.
            options = ("--quiet", "--no-checkout", "--dissociate", "--origin=origin")
            mirrors = None if os.path.isabs(self._url) else self._selection.get("mirrors")
            with mirror_options(mirrors, self._url) as borrowing:
                Git(self._path).run("clone", *options, *borrowing, "--", self._url, ".")
        except GitError as error:
            raise WireError("failed", f"could not clone {self._name}: {error.reason}") from None
        return Git.at(self._path)

    def _mirror(self, git: Git, local: Git) -> None:
        """Show the source's branches as local ones, and its view of its remotes as ours."""
        theirs = local.refs("refs/heads", "refs/remotes")
        tracked = any(name.startswith(_TRACKING) for name in theirs)
        if tracked and self._origin != self._url:
            stale = (f"delete {name}\0" for name in git.refs(_TRACKING))
            git.run("update-ref", "--no-deref", "-z", "--stdin", feed=joined(stale))
        # A shallow source is cloned through a transport, which brings only its own branches.
        known = set(git.present(theirs.values()))
        if missing := set(filter(OBJECT_ID.fullmatch, theirs.values())) - known:
            self._fetch(git, self._url, sorted(missing))
        git.set_refs(theirs)
        append(git.file("info/exclude"), b"\n" + read_bytes(local.file("info/exclude")))

    def _starting_point(self, git: Git) -> tuple[str | None, str | None]:
        at, branch = self._selection.get("at"), self._selection.get("branch")
        if at:
            if branch and git.commit(f"refs/heads/{branch}"):
                raise self._taken(branch)
            return branch, self._obtain(git, at.lower())
        if branch:
            if not (start := _tip(git, branch)):
                raise WireError("refused", f"{self._name} has no branch named {branch}")
        elif revision := self._selection.get("start_from"):
            start = _tip(git, revision) if git.is_branch_name(revision) else None
            branch = revision if start else None
            start = start or self._resolve(git, revision, "the starting point")
        else:
            branch, start = self._default(git)
        base = self._selection.get("base")
        if base and self._selection.get("start_at_base"):
            start = self._resolve(git, base)
        if (new := self._selection.get("new_branch")) and _tip(git, new):
            raise self._taken(new)
        return new or branch, start

    def _branched_from(self, git: Git) -> str | None:
        is_placed = any(map(self._selection.get, ("at", "branch", "start_from")))
        return (
            self._default(git)[0] if self._selection.get("new_branch") and not is_placed else None
        )

    def _taken(self, branch: str) -> WireError:
        return WireError("refused", f"the branch {branch} already exists in {self._name}")

    def _default(self, git: Git) -> tuple[str | None, str | None]:
        described = self._local or git
        branch, start = described.branch(), described.head()
        bare = not (self._local and sources.has_work_tree(self._local))
        if start is None and bare and (branches := git.refs(_TRACKING)):
            # A server's HEAD often names `master` although only `main` was ever pushed.
            names = [name.removeprefix(_TRACKING) for name in branches]
            branch = "main" if "main" in names else names[0]
            start = branches[_TRACKING + branch]
        return branch, start

    def _base(self, git: Git, start: str | None) -> str | None:
        base = self._selection.get("base")
        return self._resolve(git, base) if base else start

    def _resolve(self, git: Git, revision: str, what: str = "the base") -> str:
        if OBJECT_ID.fullmatch(revision.lower()):
            return self._obtain(git, revision.lower())
        # To someone who names their own directory, `HEAD~2` means what it means there.
        project = self._local if self._selection.get("start_at_base") else None
        commit = (project and project.commit(revision)) or git.commit(revision)
        if not commit:
            raise WireError("refused", f"{what} {revision!r} names no commit of {self._name}")
        return self._obtain(git, commit)

    def _obtain(self, git: Git, commit: str) -> str:
        reason = "it is not a commit"
        for url in dict.fromkeys([self._url, self._origin]):
            if not git.present([commit]):
                try:
                    self._fetch(git, url, [commit])
                except GitError as error:
                    reason = error.reason
        if git.commit(commit) != commit:
            raise WireError("refused", f"{commit} is not available from {self._name}: {reason}")
        return commit

    def _fetch(self, git: Git, url: str, objects: Sequence[str]) -> None:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow", "--stdin")
        git.run(
            "-c", "protocol.version=2", "fetch", *options, "--", url, feed=joined(objects, "\n")
        )

    def _check_out(self, git: Git, branch: str | None, start: str | None) -> None:
        if branch:
            git.set_refs({"HEAD": f"refs/heads/{branch}"})
        if start is None:
            return
        git.set_refs({f"refs/heads/{branch}" if branch else "HEAD": start})
        try:
            git.run("read-tree", "--reset", "-u", start)
        except GitError as error:
            raise WireError("failed", f"could not check out {self._name}: {error.reason}") from None
        attributes = os.path.join(self._path, ".gitattributes")
        if os.path.isfile(attributes) and b"filter=lfs" in read_bytes(attributes):
            self._declare_pointers(git)

    def _declare_pointers(self, git: Git) -> None:
        if git.ask("config", "--get-regexp", r"^filter\.lfs\.(smudge|process)$") is None:
            self._notices.append(
                f"Git LFS is not set up here, so the LFS files of {self._name} are pointers."
            )

    def _submodules(self, git: Git, start: str | None) -> dict[str, str]:
        """Check out the submodules: those that a local source has, or else all of them."""
        if not os.path.isfile(os.path.join(self._path, ".gitmodules")):
            return {}
        origins = {}
        for entry in tree_entries(git, start):
            if entry.mode == GITLINK:
                try:
                    origins.update(self._submodule(git, entry.path, entry.object))
                except WireError as error:
                    self._notices.append(f"The submodule {named([entry.path])} is empty: {error}")
        return origins

    def _submodule(self, git: Git, path: str, commit: str) -> dict[str, str]:
        from_work_tree = self._local and sources.has_work_tree(self._local)
        url = os.path.join(self._url, path)
        if from_work_tree and not os.path.exists(os.path.join(url, ".git")):
            return {}
        git.run("--literal-pathspecs", "submodule", "--quiet", "init", "--", path)
        directory = Tree(self._path).directory(path)
        if not from_work_tree:
            return _fetch_submodule(git, path)
        source = SourceRequest(id=path, source=url, destination=path, primary=False)
        selection = RepositorySelection(at=commit, leaving=self._selection.get("leaving", False))
        made = Clone(source, directory, selection, self._notices).make()
        inner = {f"{path}/{name}": origin for name, origin in made["submodules"].items()}
        self._unlocked = sorted({*self._unlocked, *made["unlocked"]})
        return {path: made["origin"] or url, **inner}


def _tip(git: Git, branch: str) -> str | None:
    return git.commit(f"refs/heads/{branch}") or git.commit(_TRACKING + branch)


def _fetch_submodule(git: Git, path: str) -> dict[str, str]:
    # Git's own command, because it knows which URLs a repository may not send us to.
    update = ("submodule", "--quiet", "update", "--init", "--recursive", "--checkout")
    git.run("--literal-pathspecs", *update, "--", path)
    origins, pending = {}, [path]
    for name in pending:
        inner = Git.at(os.path.join(git.path, name))
        origins[name] = without_credentials(inner.text("config", ORIGIN))
        write_basis(inner, [*inner.refs().values(), inner.head() or ""])
        entries = tree_entries(inner, "HEAD")
        pending += [f"{name}/{entry.path}" for entry in entries if entry.mode == GITLINK]
    return origins


@contextmanager
def mirror_options(directory: str | None, url: str) -> Iterator[list[str]]:
    """Options for a `git clone --dissociate` in the block, to fetch only what its mirror lacks."""
    if directory is None:
        yield []
        return
    with locked_mirror(directory, url) as mirror:
        fetch = ("fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", url)
        # The clone itself will say what is wrong with the source.
        ended = mirror.attempt("-c", "gc.autoDetach=false", *fetch, "+refs/heads/*:refs/heads/*")
        yield [] if ended.returncode else ["--reference-if-able", mirror.path]


@contextmanager
def locked_mirror(directory: str, url: str) -> Iterator[Git]:
    path = os.path.join(directory, hashlib.sha256(without_credentials(url).encode()).hexdigest())
    os.makedirs(directory, mode=0o700, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Git.create(path, "sha1", bare=True)
