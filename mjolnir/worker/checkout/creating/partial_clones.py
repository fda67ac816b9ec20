"""Completing the clone of a partial clone, since a checkpoint must hold all that it stands on."""

from __future__ import annotations

import os

from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import append, find
from mjolnir.worker.checkout.git import Git, GitError, joined

MOST_FETCHED_OBJECTS = 50_000


def complete(clone: Git, source: Git, start: str | None, notices: list[str]) -> None:
    """With what its source's remote has. Failing that, its history is cut at the start."""
    for marker in find(clone.file("objects"), ["pack/*.promisor"]):
        os.unlink(os.path.join(clone.file("objects"), marker))
    url = source.text("ls-remote", "--get-url", "--", _promisor_of(source))
    missing = _missing(clone, "--all")
    if start is None or (len(missing) <= MOST_FETCHED_OBJECTS and not _fetch(clone, url, missing)):
        return
    others = (name for name, to in clone.refs().items() if to != start)
    clone.run(
        "update-ref", "--no-deref", "-z", "--stdin", feed=joined(f"delete {n}\0" for n in others)
    )
    append(clone.file("shallow"), joined([start], "\n"))
    if reason := _fetch(clone, url, _missing(clone, start)):
        raise WireError("failed", f"{source.path} is a partial clone, and lacks files: {reason}")
    notices.append(
        f"{source.path} is a partial clone whose history could not all be fetched, so the session "
        "has only the commit that it starts at."
    )


def _promisor_of(source: Git) -> str:
    listed = source.ask("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$") or ""
    named = listed.partition("\n")[0].removeprefix("remote.").removesuffix(".promisor")
    return named or source.ask("config", "extensions.partialClone") or "origin"


def _missing(git: Git, revision: str) -> list[str]:
    listed = git.lines("rev-list", "--objects", "--quiet", "--missing=print", revision, "--")
    return [line[1:] for line in listed if line.startswith("?")]


def _fetch(git: Git, url: str, objects: list[str]) -> str | None:
    """Gives the reason if it fails."""
    # Told of no commit that we have, the server sends the objects themselves.
    settings = ("-c", "protocol.version=2", "-c", "fetch.negotiationAlgorithm=noop")
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--stdin")
    try:
        if objects:
            git.run(*settings, "fetch", *options, "--", url, feed=joined(objects, "\n"))
    except GitError as error:
        return error.reason
    return None
