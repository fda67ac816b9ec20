"""Rebuilding a checkout from an archive, which is not trusted, and the history below it."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Sequence

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import Tree, append
from mjolnir.worker.checkout.changes.own_work import note_made
from mjolnir.worker.checkout.checkpoints import git_index, git_state
from mjolnir.worker.checkout.checkpoints.archive import Archive, sha256_of
from mjolnir.worker.checkout.checkpoints.ignored_files import keep_ignored
from mjolnir.worker.checkout.checkpoints.manifest import File, Manifest, RepositoryState, Stash
from mjolnir.worker.checkout.checkpoints.project_store import check_connected
from mjolnir.worker.checkout.checkpoints.verify import (
    from_index,
    needed_objects,
    own_commits,
    state_of,
)
from mjolnir.worker.checkout.creating import source as sources
from mjolnir.worker.checkout.creating.hooks import copy_filter_files, copy_hooks
from mjolnir.worker.checkout.creating.uncommitted import copy_ignored
from mjolnir.worker.checkout.folded_names import cannot_hold, twins_in
from mjolnir.worker.checkout.git import Git, joined
from mjolnir.worker.checkout.layout import (
    Checkout,
    CheckoutRepository,
    Prepared,
    below,
    managed_checkout,
    repository_of,
)
from mjolnir.worker.checkout.records import make_once, new_root, write_basis
from mjolnir.worker.checkout.settings import configure

# Gives the pack of a repository's history. It is asked for each repository in turn.
History = Callable[[RepositoryState], Iterable[bytes]]

_NO_CONVERSION = "* -filter -ident -working-tree-encoding"


def restore(
    archive: Archive,
    history: History,
    checkout: Checkout,
    root: str,
    copy: Sequence[str],
    at_home: bool,
) -> Prepared:
    """Only `at_home`, on the machine of the sources, are they asked for what is secret."""
    root, manifest, primary = new_root(root), archive.manifest, repository_of(checkout)
    for repository in checkout["repositories"]:
        state_of(manifest, repository)
    known = _known(checkout, manifest)
    local = {path: sources.surviving(each["source"]) for path, each in known.items() if at_home}

    def build(staged: str) -> Prepared:
        tree = Tree(staged)
        notices = [f"The checkpoint left out {what}." for what in manifest["omitted"]]
        for state in manifest["repositories"]:
            directory = tree.directory(state["path"])
            if os.listdir(directory):
                raise WireError("failed", f"the checkpoint holds {state['path']!a} twice")
            git = Git.create(directory, state["object_format"])
            configure(git, _settings(state, known.get(state["path"]), local.get(state["path"])))
            _restore_history(git, archive, state, history(state))
            _restore_refs(git, state)
            _restore_files(git, archive, state)
            _restore_git_files(git, archive, state, notices)
        for file in manifest["files"]:
            archive.extract(file, tree)
        _restore_ignored(archive, tree)
        for path, repository in known.items():
            if (source := local.get(path)) and sources.has_work_tree(source):
                git = Git.at(below(staged, path))
                copy_filter_files(source, git, repository.get("unlocked", []))
                copy_hooks(source, git)
        tree.directory(below(primary["destination"], checkout["subdirectory"]))
        if copy:
            clone = Git.at(below(staged, primary["destination"]))
            copy_ignored(primary["source"], clone, copy, notices)
        # Last, and the deepest first, since a mode may forbid writing.
        for path, mode in sorted(manifest["directories"].items(), reverse=True):
            os.chmod(tree.directory(path), mode)
        restored = managed_checkout(root, checkout["repositories"], checkout["subdirectory"])
        return Prepared(checkout=restored, notices=notices)

    return make_once(root, primary["destination"], manifest, build)[0]


def _known(checkout: Checkout, manifest: Manifest) -> dict[str, CheckoutRepository]:
    """The record of each repository that the session began with and still has, by its path."""
    known = {}
    for repository in checkout["repositories"]:
        known[repository["destination"]] = repository
        for name, url in repository["submodules"].items():
            inner = known[below(repository["destination"], name)] = repository.copy()
            inner["source"], inner["origin"] = below(repository["source"], name), url
            inner["config"] = [pair for pair in inner["config"] if pair[0].startswith("user.")]
            inner["submodules"] = {}
    saved = {state["path"] for state in manifest["repositories"]}
    return {path: repository for path, repository in known.items() if path in saved}


def _settings(
    state: RepositoryState, known: CheckoutRepository | None, source: Git | None
) -> Sequence[Sequence[str]]:
    """Only the remotes come from the archive."""
    if known is None:
        return state["remotes"]
    active = [("submodule.active", ".")] if known["submodules"] else []
    return [*sources.current_settings(known, source, state["remotes"]), *active]


def _restore_history(
    git: Git, archive: Archive, state: RepositoryState, history: Iterable[bytes]
) -> None:
    if state["shallow"]:
        append(git.file("shallow"), joined(state["shallow"], "\n"))
    git.add_pack(history)
    if state["pack"]:
        git.add_pack(archive.read(state["pack"]))
    check_connected(git, needed_objects(state))
    write_basis(git, state["basis"])
    note_made(git, own_commits(git, state))


def _restore_refs(git: Git, state: RepositoryState) -> None:
    git.set_refs(state["refs"])
    if head := (f"refs/heads/{state['branch']}" if state["branch"] else state["head"]):
        git.set_refs({"HEAD": head})
    if state["stashes"]:
        _restore_stashes(git.file("logs/refs/stash"), state["stashes"])
    for branch, (remote, merge) in state["upstreams"].items():
        section = f"branch.{branch}"
        configure(git, [(f"{section}.remote", remote), (f"{section}.merge", merge)])


def _restore_stashes(log: str, stashes: list[Stash]) -> None:
    commits = [stash["commit"] for stash in stashes]
    earlier = ["0" * len(commits[0]), *commits]
    lines = (f"{old} {stash['commit']} {stash['log']}" for old, stash in zip(earlier, stashes))
    remove_tree(log)
    append(log, joined(lines, "\n"))


def _restore_files(git: Git, archive: Archive, state: RepositoryState) -> None:
    paths, files = {entry.path for entry in from_index(git, state)}, state["files"]
    saved = {file["path"]: file for file in files}
    for twins in twins_in(git.path, [*paths, *saved]):
        # The one file is the session's own if it has one, and otherwise the last, as in a clone.
        own = [saved.pop(path) for path in twins if path in saved]
        if len({_content_of(archive, file) for file in own}) > 1:
            raise cannot_hold(twins)
        paths.difference_update(twins if own else twins[:-1])
        files = [file for file in files if file not in own[1:]]
    if state["head"]:
        git.run("read-tree", state["head"])
    git_index.change_entries(git, state["index"])
    crlf = paths.intersection(state["crlf"])
    _check_out(git, paths - crlf, f"{_NO_CONVERSION} -text", "--index")
    check_out_crlf(git, crlf)
    git_index.set_flags(git, state["index"])
    tree = Tree(git.path)
    for path, mode in state["modes"].items():
        status = tree.status(path)
        if status and stat.S_ISREG(status.st_mode):
            os.chmod(os.path.join(git.path, path), mode)
    for file in files:
        archive.extract(file, tree)


def _content_of(archive: Archive, file: File) -> str:
    content = file["content"]
    return content if isinstance(content, str) else sha256_of(archive.read(content))


def _restore_ignored(archive: Archive, tree: Tree) -> None:
    manifest = archive.manifest
    for file in manifest["ignored"]:
        archive.extract(file, tree)
        # So that a build tool does not take an old output for newer than its sources.
        times = (file["modified_ns"], file["modified_ns"])
        os.utime(tree.make_parents(file["path"]), ns=times, follow_symlinks=False)
    paths = [file["path"] for file in manifest["ignored"]]
    paths += (state["path"] for state in manifest["repositories"] if state["ignored"])
    for state in manifest["repositories"]:
        prefix = os.path.join(state["path"], "")
        inside = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
        keep_ignored(Git.at(below(tree.root, state["path"])), inside)


def check_out_crlf(git: Git, paths: set[str]) -> None:
    # Without `--index`, so that Git judges these by their content, under this machine's settings.
    _check_out(git, paths, f"{_NO_CONVERSION} text eol=crlf")


def _check_out(git: Git, paths: set[str], attributes: str, *options: str) -> None:
    """Write blobs under attributes that outrank the checkpoint's, so that no filter runs."""
    if paths:
        overrides = git.file("info/attributes")
        append(overrides, f"\n{attributes}\n".encode())
        git.run("checkout-index", *options, "-z", "--stdin", feed=joined(sorted(paths)))
        os.unlink(overrides)


def _restore_git_files(
    git: Git, archive: Archive, state: RepositoryState, notices: list[str]
) -> None:
    tree = Tree(os.path.join(git.path, ".git"))
    for file in state["git_files"]:
        assert not isinstance(file["content"], str)
        content = git_state.disarmed(file["path"], archive.read(file["content"]), notices)
        remove_tree(tree.make_parents(file["path"]))
        tree.write(file["path"], content)
