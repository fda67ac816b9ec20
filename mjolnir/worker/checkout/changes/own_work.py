"""Telling a session's own work from what it has since taken in from its base branch."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from mjolnir.protocol.checkouts import SYNCED, USUAL_DEFAULTS
from mjolnir.system.paths import append, read_bytes
from mjolnir.worker.checkout.git import OBJECT_ID, Git, joined
from mjolnir.worker.checkout.layout import CheckoutRepository

_MADE = "mjolnir/made-1"
# How a reflog describes a commit that was made on the spot, rather than moved to.
_MAKING = re.compile(
    r"(commit|cherry-pick|revert|am)\b(?!: fast-forward)"
    r"|(rebase|pull)\b[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\)"
    r"|.*: Merge made by"
)
_DEFAULT_BRANCH = re.compile(r"refs/(heads|remotes/[^/]+)/(HEAD|main|master)")


def made_commits(git: Git) -> list[str]:
    """The commits that were made in this checkout, or in one that it was restored from."""
    options = ("--walk-reflogs", "--no-show-signature", "-z", "--format=%H %gs")
    heads = ["--branches", *(["HEAD"] if git.head() else [])]
    logged = (record.partition(" ") for record in git.records("log", *options, *heads, "--"))
    noted = read_bytes(git.file(_MADE)).decode(errors="replace").split()
    made = {*noted, *(commit for commit, _, how in logged if _MAKING.match(how))}
    return sorted(filter(OBJECT_ID.fullmatch, made))


def note_made(git: Git, commits: Iterable[str]) -> None:
    """For a restored checkout, which has none of the reflogs that told."""
    append(git.file(_MADE), joined(commits, "\n"))


def default_branch(git: Git) -> str | None:
    """As a remote-tracking ref. In a fork, that is the one that the local branch follows."""
    tracking = git.refs("refs/remotes")
    stated = tracking.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
    for name in filter(None, (stated, *USUAL_DEFAULTS)):
        followed = git.lines("for-each-ref", "--format=%(upstream)", f"refs/heads/{name}")
        for ref in (*followed, f"refs/remotes/origin/{name}"):
            if ref in tracking and ref.endswith(f"/{name}"):
                return ref
    return None


def default_names(git: Git, started_on: str | None) -> list[str]:
    """Where no remote says which is its default, it may be the one that the session starts on."""
    refs = git.refs("refs/remotes")
    stated = [to.split("/", 3)[-1] for to in refs.values() if to.startswith("refs/")]
    is_known = stated or any(name.split("/", 3)[-1] in USUAL_DEFAULTS for name in refs)
    return sorted(
        {*stated, *USUAL_DEFAULTS, *([started_on] if started_on and not is_known else [])}
    )


def base_branches(repository: CheckoutRepository, refs: Mapping[str, str]) -> list[str]:
    """The tips of the default branches, and of the remotes' branch that the session began on."""
    began = re.compile(rf"refs/remotes/[^/]+/{re.escape(repository['branch'] or 'HEAD')}")
    names = {name for name in refs if _DEFAULT_BRANCH.fullmatch(name) or began.fullmatch(name)}
    names.update(refs.keys() & {SYNCED})
    names.discard(f"refs/heads/{repository['branch']}")
    tips = {refs.get(refs[name], refs[name]) for name in names}
    return sorted(filter(OBJECT_ID.fullmatch, tips))


def taken_in(
    git: Git, start: str | None, head: str | None, tips: Sequence[str], made: Collection[str]
) -> list[str]:
    """The newest commits of the base branches that HEAD has gained, and the session did not make.

    A commit of its own stays its own when it is pushed, until other people's follow it.
    """
    if start is None or head is None:
        return []
    own, found = set(made), set()
    for tip in set(tips) - {start}:
        if shared := git.ask("merge-base", head, tip):
            rows = [
                line.split()
                for line in git.lines("rev-list", "--parents", shared, f"^{start}", "--")
            ]
            behind_own = {shared, *(parent for row in rows if row[0] in own for parent in row[1:])}
            found.update(behind_own.intersection(row[0] for row in rows) - own)
    return git.lines("merge-base", "--independent", *sorted(found)) if found else []
