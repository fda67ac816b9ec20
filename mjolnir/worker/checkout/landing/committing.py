"""Committing what a session has left uncommitted, and packing its work for its base repository."""

from __future__ import annotations

import hashlib
import os
import subprocess
from collections.abc import Iterator

from mjolnir.protocol.checkouts import SYNCED
from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import scratch
from mjolnir.system.paths import Tree, named, read_chunks
from mjolnir.worker.checkout.changes.own_work import made_commits
from mjolnir.worker.checkout.changes.trial_repository import unmerged_paths
from mjolnir.worker.checkout.checkpoints.git_state import carried_files, is_unfinished
from mjolnir.worker.checkout.checkpoints.multipart import Multipart, wrap
from mjolnir.worker.checkout.git import Git, joined
from mjolnir.worker.checkout.landing.merging import marked_paths, trial_of, with_identity
from mjolnir.worker.checkout.layout import Checkout, CheckoutRepository, repository_of

_NAMED_FILES = 20
_OUTPUT_CHARACTERS = 4000
_LFS = "lfs/objects"


def commit_work(checkout: Checkout, message: str) -> str | None:
    """Gives what the agent must put right first, if anything. The repository's hooks run."""
    _require_one_repository(checkout)
    repository = repository_of(checkout)
    git = Git.at(repository["path"])
    if is_unfinished(git) or unmerged_paths(git):
        return "A merge or rebase is in progress. Finish it."
    listed = git.records("ls-files", "-z", "--others", "--exclude-standard")
    if nested := [path for path in listed if path.endswith("/")]:
        return f"{named(nested)} is a Git repository of its own, so its files cannot be committed."
    with trial_of(git) as trial:
        index = trial.with_user_index("all")
        index.run("add", "--all")
        tree = index.text("write-tree")
        if marked := marked_paths(trial.git, repository["start"] or git.empty_tree(), tree):
            return f"Conflict markers remain in {named(marked)}."
        paths = trial.changed_paths(git.head() or git.empty_tree(), tree)
    if not paths:
        return None
    git.run("add", "--all")
    text = f"{message}\n\nChanged files:\n{_listed(paths)}"
    committing = with_identity(git).with_hooks(None)
    ended = committing.attempt(
        "commit", "--quiet", "--cleanup=whitespace", "-F-", feed=os.fsencode(text)
    )
    return _refused(ended) if ended.returncode else None


def has_own_work(git: Git, repository: CheckoutRepository) -> bool:
    """Whether HEAD's files are other than those that it started with, or was synced to."""
    began = git.present(filter(None, [repository["start"], git.commit(SYNCED)]))
    own = set(made_commits(git)).intersection(began)
    others = [each for each in began if each not in own]
    return all(git.run("diff-tree", "--name-only", each, "HEAD", "--") for each in others)


def send_work(git: Git, head: str, known: list[str]) -> Iterator[bytes]:
    """Its commits, and the files that it has given to Git LFS."""
    directory = git.text("rev-parse", "--absolute-git-dir")
    large = [path for path in carried_files(directory, with_lfs=True) if path.startswith(_LFS)]
    files = (read_chunks(os.path.join(directory, path)) for path in large)
    count = [joined([str(len(large))])]
    return wrap([git.pack([head], git.present(known)), count, *files])


def receive_work(parts: Multipart, trial: Git, base: Git) -> None:
    # `--strict`, because these objects come from wherever the agent ran.
    trial.add_pack(parts.part(), "--strict")
    store = Tree(base.file(_LFS))
    for _ in range(int(b"".join(parts.part()).rstrip(b"\0"))):
        with scratch(os.path.join(store.root, "incoming")) as directory:
            Tree(directory).write("file", parts.part())
            digest = hashlib.sha256()
            for chunk in read_chunks(f"{directory}/file"):
                digest.update(chunk)
            name = digest.hexdigest()
            os.replace(f"{directory}/file", store.make_parents(f"{name[:2]}/{name[2:4]}/{name}"))


def _require_one_repository(checkout: Checkout) -> None:
    """Landing a part of the work would look like landing all of it."""
    for repository in checkout["repositories"]:
        git = Git.at(repository["path"])
        is_changed = not repository["primary"] and (
            git.head() != repository["start"] or git.changed_paths()
        )
        changed = [repository["id"]] if is_changed else []
        for path in repository["submodules"]:
            if os.path.exists(os.path.join(git.path, path, ".git")):
                inner = Git.at(os.path.join(git.path, path))
                changed += [path] if inner.changed_paths() or made_commits(inner) else []
        if changed:
            raise WireError(
                "refused",
                f"the session also changed {named(changed)}, and only one repository lands",
            )


def _listed(paths: list[str]) -> str:
    more = [f"and {len(paths) - _NAMED_FILES} more"] if len(paths) > _NAMED_FILES else []
    return "".join(f"- {each}\n" for each in [*(named([p]) for p in paths[:_NAMED_FILES]), *more])


def _refused(ended: subprocess.CompletedProcess[bytes]) -> str:
    said = (ended.stdout + ended.stderr).decode(errors="replace")[-_OUTPUT_CHARACTERS:]
    return f"`git commit` failed:\n{said}"
