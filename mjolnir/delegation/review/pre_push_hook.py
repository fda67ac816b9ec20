"""The `pre-push` hook that refuses commits which have not been reviewed. Pure.

Nothing is written into a repository. The agent's own Git is pointed at a directory of hooks, for
the session's repositories alone, and each of those runs the hook that Git would have run.
"""

import re
import shlex
from collections.abc import Sequence

from mjolnir.protocol.checkouts import REVIEWED
from mjolnir.sessions.extensions import LaunchExtras, included_in

_HOOKS = "review/hooks"
_SETTINGS = "review/gitconfig"
# Git does not pass an agent's settings to the side that receives a push.
_PASSED_ON = (
    "applypatch-msg",
    "commit-msg",
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-index-change",
    "post-merge",
    "post-rewrite",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-commit",
    "pre-merge-commit",
    "pre-rebase",
    "prepare-commit-msg",
    "reference-transaction",
    "sendemail-validate",
)

_FIND_OWN = """\
#!/bin/sh
own=$(git config --path --get-all core.hooksPath | grep -vxF -e {hooks} | tail -n 1)
own=${{own:-$(git rev-parse --git-common-dir)/hooks}}/${{0##*/}}
"""
_RUN_OWN = """\
[ -f "$own" ] && [ -x "$own" ] || exit 0
exec "$own" "$@"
"""
# Each line ends with three words. What comes before them is as it was typed, spaces and all.
_PRE_PUSH = """\
updates=$(cat)
if [ "$MJ_REVIEW_GATE" = 1 ]; then
    printf '%s\\n' "$updates" | while read -r update; do
        pushed=${{update% * *}}
        object=${{pushed##* }}
        case $object in *[!0]*) ;; *) continue ;; esac
        tree=$(git rev-parse --quiet --verify "$object^{{tree}}") &&
            git show-ref --quiet --verify "{reviewed}$tree" && continue
        printf 'Mjolnir refused the push: %s has not passed review. %s\\n' \\
            "${{pushed% *}}" {advice} >&2
        exit 1
    done || exit 1
fi
[ -f "$own" ] && [ -x "$own" ] || exit 0
{{ [ -z "$updates" ] || printf '%s\\n' "$updates"; }} | "$own" "$@"
"""


def gate(scripts_directory: str, git_directories: Sequence[str], advice: str) -> LaunchExtras:
    hooks = f"{scripts_directory}/{_HOOKS}"
    find_own = _FIND_OWN.format(hooks=shlex.quote(hooks))
    pre_push = _PRE_PUSH.format(reviewed=REVIEWED, advice=shlex.quote(advice))
    escaped = re.sub(r'["\\]', r"\\\g<0>", hooks)
    return LaunchExtras(
        environment={"MJ_REVIEW_GATE": "1"},
        git_config=included_in(git_directories, f"{scripts_directory}/{_SETTINGS}"),
        scripts={
            _SETTINGS: f'[core]\n\thooksPath = "{escaped}"\n',
            f"{_HOOKS}/pre-push": find_own + pre_push,
            **{f"{_HOOKS}/{name}": find_own + _RUN_OWN for name in _PASSED_ON},
        },
    )
