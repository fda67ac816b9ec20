"""The settings of a repository's remotes that a checkpoint carries. None can run a program."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from mjolnir.worker.checkout.git import Git, without_credentials

_NAME = r"\w[\w./+-]*"
# Git hands any other scheme, and whatever comes before `::`, to a program of that name.
_URL = r"(?:(?:https?|ssh|git|file)://(?!-)|(?![\w+.-]*:(?::|//))(?!-))[^\n]+"
_REFSPEC = r"[^\s-]\S*"
_SAFE = {
    rf"remote\.{_NAME}\.(url|pushurl)": _URL,
    rf"remote\.{_NAME}\.(fetch|push)": _REFSPEC,
    rf"remote\.{_NAME}\.tagopt": "--(no-)?tags",
    r"remote\.pushdefault|branch\.\S+\.pushremote": _NAME,
}


def is_remote_name(name: str) -> bool:
    return name == "." or bool(re.fullmatch(_NAME, name))


def is_safe(key: str, value: str) -> bool:
    return any(re.fullmatch(k, key) and re.fullmatch(v, value) for k, v in _SAFE.items())


def read_remotes(git: Git) -> tuple[list[list[str]], dict[str, list[str]]]:
    """The remotes' settings, without credentials, and each branch's upstream as [remote, ref]."""
    found = git.ask("config", "--local", "-z", "--get-regexp", r"^(remote|branch)\.") or ""
    pairs = [record.partition("\n")[::2] for record in found.split("\0")]
    settings, upstreams = dict(pairs), {}
    for key, remote in pairs:
        if branch := re.fullmatch(r"branch\.(.+)\.remote", key):
            merge = settings.get(f"branch.{branch[1]}.merge", "")
            if is_remote_name(remote) and merge.startswith("refs/"):
                upstreams[branch[1]] = [remote, merge]
    unsafe = {k.removesuffix(".url") for k, v in pairs if k.endswith(".url") and not is_safe(k, v)}
    kept = [(k, v) for k, v in pairs if is_safe(k, v) and k.rpartition(".")[0] not in unsafe]
    return [[key, without_credentials(value)] for key, value in kept], upstreams


def overridden(
    recorded: Iterable[Sequence[str]], carried: Sequence[Sequence[str]]
) -> list[Sequence[str]]:
    """The daemon's record of a repository's settings, with a checkpoint's in place of its own."""
    replaced = {key for key, _ in carried}
    return [*(pair for pair in recorded if pair[0] not in replaced), *carried]
