"""A source repository's Git settings: which a checkout takes, and which may leave the machine."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mjolnir.protocol.checkouts import ORIGIN, config_text
from mjolnir.system.paths import append
from mjolnir.worker.checkout.checkpoints.remotes import is_safe
from mjolnir.worker.checkout.git import Git, without_credentials

Setting = tuple[str, str]

HOOKS_PATH = "core.hookspath"

# These describe the source's own files, or would make a plain push move other branches.
_STRUCTURAL = re.compile(
    r"core\.(repositoryformatversion|bare|worktree|filemode|ignorecase|symlinks|precomposeunicode"
    r"|logallrefupdates|sparsecheckout.*|splitindex|fsmonitor.*)|index\.sparse|lfs\.storage"
    r"|(extensions|include|includeif|annex)\..+|filter\.annex\..+|submodule\.(.+\.)?(url|active)"
    r"|remote\..+\.(mirror|promisor|partialclonefilter)"
)
# Git's own sections on how to behave. The others may hold a credential, or need this machine.
_BEHAVIOUR = re.compile(
    r"(add|advice|alias|am|apply|author|blame|branch|checkout|clean|column|commit|committer|core"
    r"|diff|fetch|format|grep|i18n|init|log|merge|notes|pretty|pull|push|rebase|rerere|revert"
    r"|stash|status|tag|trailer|versionsort)\..+|user\.(name|email|useconfigonly)"
)
# Of those, the ones that name a program, a key or a file of this machine.
_OF_THE_MACHINE = re.compile(
    r".*(command|cmd|editor|pager|askpass|proxy|driver|external|textconv|tool|file|template"
    r"|templatedir|gpgsign|forcesignannotated|verifysignatures|showsignature"
    r"|password|token|secret)|merge\..+\..+"
)
_PROGRAM_OR_PATH = re.compile(r"[!/~]|\.\./|-c ")
# A target's Git may be as old as 2.30, which stops at these.
_TOO_NEW = {
    ("merge.conflictstyle", "zdiff3"),
    ("branch.autosetupmerge", "simple"),
    ("branch.autosetupmerge", "inherit"),
    ("core.abbrev", "no"),
}
_SECRET = re.compile(
    r"pass(word|phrase|\b)|token|secret|bearer|key(?!s|word)|crypt|openssl|gpg|sops|\bage\b",
    re.IGNORECASE,
)


def no_repository() -> Git:
    """Git with only the person's and the system's settings."""
    return Git("/", {"GIT_DIR": os.devnull})


def own_settings(git: Git) -> list[Setting]:
    """What Git resolves in a repository, less what it would in any other on this machine."""
    common: dict[str, list[str]] = defaultdict(list)
    for key, value in _resolved(no_repository()):
        common[key].append(value)
    found = []
    for key, value in _resolved(git):
        # An agent may have another home, and must still know who the person is.
        if common[key][:1] == [value] and key not in ("user.name", "user.email"):
            del common[key][0]
        else:
            common[key].clear()
            found.append((key, value))
    return found


def portable_settings(git: Git) -> list[Setting]:
    """Those that can be stored, and sent to a sandbox or another machine: none holds a secret."""
    secret = secret_filters(own := own_settings(git))
    found = [
        (key, value)
        for key, value in _resolved(git)
        if _BEHAVIOUR.fullmatch(key)
        and not (_OF_THE_MACHINE.fullmatch(key) or _PROGRAM_OR_PATH.match(value))
        and not (is_of_remotes(key) or (key, value) in _TOO_NEW)
    ]
    found += (pair for pair in own if filter_of(pair[0]) not in (None, *secret))
    found += (pair for pair in own if pair[0].endswith(".url") and is_of_remotes(pair[0]))
    found += (pair for pair in own if is_safe(*pair) and not pair[0].endswith(".url"))
    return [(key, without_credentials(value)) for key, value in found]


def secret_filters(own: Iterable[Setting]) -> list[str]:
    """Those of a repository's own filters that need a key, such as git-crypt's."""
    return sorted(
        {
            name
            for key, value in own
            if (name := filter_of(key)) and _SECRET.search(f"{name} {value}")
        }
    )


def filter_of(key: str) -> str | None:
    found = re.fullmatch(r"filter\.(.+)\.\w+", key)
    return found[1] if found else None


def is_of_remotes(key: str) -> bool:
    """A checkpoint has the last word on these, since the agent may have changed them."""
    return bool(re.fullmatch(r"remote\..+|branch\..+\.(remote|pushremote|merge)", key))


def split_origin(settings: Iterable[Setting]) -> tuple[str | None, list[Setting]]:
    """The URL that `origin` is fetched from, which is its first, and the other settings."""
    rest = list(settings)
    first = next((at for at, (key, _) in enumerate(rest) if key == ORIGIN), None)
    return None if first is None else rest.pop(first)[1], rest


def configure(git: Git, settings: Iterable[Sequence[str]]) -> None:
    """Add settings to a repository of ours. `git config` would show each one in `ps`."""
    pairs = [(key, value) for key, value in settings]
    keys = dict(pairs)
    for key in keys:
        remote = re.fullmatch(r"remote\.(.+)\.url", key)
        if remote and f"remote.{remote[1]}.fetch" not in keys:
            pairs.append((f"remote.{remote[1]}.fetch", f"+refs/heads/*:refs/remotes/{remote[1]}/*"))
    append(git.file("config"), os.fsencode(config_text(pairs)))


def _resolved(git: Git) -> list[Setting]:
    """From every scope and included file, in Git's order, as they must read in a clone."""
    records = git.records("config", "--list", "--show-scope", "-z")
    found = []
    for scope, setting in zip(records[::2], records[1::2]):
        key, has_value, value = setting.partition("\n")
        if scope == "command" or _STRUCTURAL.fullmatch(key) or _moves_branches(key, value):
            continue
        if value.startswith("../") or (value.startswith("./") and key.startswith("remote.")):
            value = os.path.normpath(os.path.join(git.path, value))
        found.append((key, value if has_value else "true"))
    return found


def _moves_branches(key: str, value: str) -> bool:
    """A push refspec sends its branches whichever is checked out. One for review moves none."""
    return bool(re.fullmatch(r"remote\..+\.push", key)) and ":refs/for/" not in value
