"""Making a session's checkout."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import permutations

from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, is_work_path, named
from mjolnir.worker.checkout.changes.own_work import default_names
from mjolnir.worker.checkout.creating import source as sources
from mjolnir.worker.checkout.creating.clone import Clone
from mjolnir.worker.checkout.creating.included import copy_included
from mjolnir.worker.checkout.creating.links import fill_stray_links
from mjolnir.worker.checkout.creating.uncommitted import copy_changes, copy_ignored
from mjolnir.worker.checkout.git import OBJECT_ID, Git, joined, without_credentials
from mjolnir.worker.checkout.layout import (
    Checkout,
    CheckoutRepository,
    Prepared,
    RepositorySelection,
    SourceRequest,
    below,
    managed_checkout,
)
from mjolnir.worker.checkout.records import make_once, new_root
from mjolnir.worker.checkout.settings import (
    own_settings,
    portable_settings,
    secret_filters,
    split_origin,
)


def prepare(selection: RepositorySelection, progress: Callable[[str], None]) -> Prepared:
    _check_starting_point(selection)
    if directory := selection.get("in_place"):
        return _in_place(sources.existing_directory(directory), selection)
    root, wanted = new_root(selection["root"]), _sources(selection)
    subdirectory = _relative("subdirectory", selection.get("subdirectory") or "")
    primary = next(source for source in wanted if source["primary"])

    def build(staged: str) -> Prepared:
        notices: list[str] = []
        repositories = []
        for source in wanted:
            progress(f"Cloning {without_credentials(source['source'])}")
            path = Tree(staged).directory(source["destination"])
            repositories.append(_repository(source, path, selection, notices))
        Tree(below(staged, primary["destination"])).directory(subdirectory)
        checkout = managed_checkout(root, repositories, subdirectory)
        return Prepared(checkout=checkout, notices=notices)

    recipe = {key: selection.get(key) or None for key in RepositorySelection.__annotations__}
    # A receipt is named by its recipe, and those that are stored know nothing of these.
    recipe = {k: v for k, v in recipe.items() if v or k not in ("start_from", "new_branch")}
    prepared, new = make_once(root, primary["destination"], recipe, build)
    if not new:
        _check_untouched(prepared["checkout"])
    return prepared


def _check_starting_point(selection: RepositorySelection) -> None:
    at, base = selection.get("at"), selection.get("base")
    branch = selection.get("branch") or selection.get("new_branch")
    isolated, in_place = selection.get("no_later_history"), selection.get("in_place")
    rules = {
        "`at` must be a full commit id, not a name or an abbreviation": (
            at and not OBJECT_ID.fullmatch(at.lower())
        ),
        "`at` cannot be used in place: it needs a checkout of the session's own": at and in_place,
        "`no_later_history` needs `at`": isolated and not at,
        "with `no_later_history`, `base` must be a full commit id": (
            isolated and base and not OBJECT_ID.fullmatch(base.lower())
        ),
        "`no_later_history` needs a bundle of one repository": (
            isolated and len(selection.get("repositories") or []) > 1
        ),
        f"{branch!r} is not a valid branch name": branch and not Git("/").is_branch_name(branch),
    }
    for message, broken in rules.items():
        if broken:
            raise WireError("invalid", message)


def _sources(selection: RepositorySelection) -> list[SourceRequest]:
    wanted = [source.copy() for source in selection.get("repositories") or []]
    for source in wanted:
        source["destination"] = _relative("destination", source["destination"])
        source["primary"] = bool(source.get("primary")) or len(wanted) == 1
    if sum(source["primary"] for source in wanted) != 1:
        raise WireError("invalid", "a checkout needs exactly one primary repository")
    for outer, inner in permutations((source["destination"] for source in wanted), 2):
        if not outer or f"{inner}/".startswith(f"{outer}/"):
            raise WireError("invalid", f"the destinations {outer!r} and {inner!r} overlap")
    return wanted


def _relative(field: str, path: str) -> str:
    normal = os.path.normpath(path)
    if normal != "." and not is_work_path(normal):
        raise WireError("invalid", f"the {field} {path!r} must be a relative path, without '..'")
    return "" if normal == "." else normal


def _repository(
    source: SourceRequest, path: str, selection: RepositorySelection, notices: list[str]
) -> CheckoutRepository:
    primary = source["primary"]
    own = selection if primary else RepositorySelection(leaving=selection.get("leaving", False))
    repository = Clone(source, path, own, notices).make()
    name, clone = repository["source"], Git.at(path)
    local = sources.local_repository(source["source"])
    if local is None or not sources.has_work_tree(local):
        if primary and selection.get("dirty"):
            raise WireError("invalid", f"{name} has no working files to take changes from")
        if primary and selection.get("copy"):
            notices.append(f"{name} has no working files, so no ignored files were copied.")
        return repository
    if selection.get("dirty"):
        if selection.get("leaving"):
            _check_none_decrypted(local)
        if local.head() != repository["start"]:
            raise WireError(
                "refused", f"the uncommitted changes in {name} belong to another commit"
            )
        repository["snapshot"] = copy_changes(local, clone, notices)
    elif sources.seems_dirty(local):
        notices.append(f"Uncommitted changes in {name} were not copied into the session.")
    if primary:
        copied = copy_ignored(local.path, clone, selection.get("copy") or [], notices)
        fill_stray_links(local.path, clone.path, copied, within="/")
    copy_included(local, clone, notices)
    return repository


def _check_none_decrypted(source: Git) -> None:
    if secret := secret_filters(own_settings(source)):
        paths = joined(source.changed_paths())
        found = source.records("check-attr", "-z", "--stdin", "filter", feed=paths)
        if decrypted := [path for path, name in zip(found[::3], found[2::3]) if name in secret]:
            raise WireError(
                "refused",
                f"the changes to {named(decrypted)} are not encrypted until they are committed, "
                "so they stay on this machine",
            )


def _check_untouched(checkout: Checkout) -> None:
    for repository in checkout["repositories"]:
        git = Git.at(repository["path"])
        moved = (git.head(), git.branch()) != (repository["start"], repository["branch"])
        if moved or (not repository["snapshot"] and sources.is_dirty(git)):
            raise WireError("refused", f"{git.path} has changed since it was prepared")


def _in_place(directory: str, selection: RepositorySelection) -> Prepared:
    top = sources.top_level(directory)
    if top is None and (selection.get("branch") or selection.get("base")):
        raise WireError("refused", f"{directory} is not in a Git repository, so it has no commits")
    checkout = Checkout(
        root=directory,
        cwd=directory,
        subdirectory=_relative("subdirectory", os.path.relpath(directory, top or directory)),
        managed=False,
        repositories=[_own_repository(Git.at(top), selection)] if top else [],
    )
    return Prepared(checkout=checkout, notices=[])


def _own_repository(git: Git, selection: RepositorySelection) -> CheckoutRepository:
    start, branch, revision = git.head(), git.branch(), selection.get("base")
    if selection.get("branch") not in (None, "", branch):
        raise WireError(
            "refused",
            f"{git.path} is not on the branch {selection['branch']}, and a session that runs in "
            "place does not switch it",
        )
    base = git.commit(revision) if revision else start
    if revision and not base:
        raise WireError("refused", f"the base {revision!r} names no commit of {git.path}")
    origin, config = split_origin(portable_settings(git))
    name = os.path.basename(git.path) or "project"
    return CheckoutRepository(
        id=next((s["id"] for s in selection.get("repositories") or [] if s.get("primary")), name),
        path=git.path,
        destination=name,
        primary=True,
        source=git.path,
        origin=origin or git.path,
        base=base,
        start=start,
        snapshot=None,
        branch=branch,
        branched_from=None,
        config=[list(pair) for pair in config],
        unlocked=secret_filters(own_settings(git)),
        default_branches=default_names(git, branch),
        submodules={},
    )
