"""Keeping an agent's plain `git push` off the default branch, by sending it to the session's."""

import re
from collections.abc import Iterable, Mapping

from attrs import frozen

from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import ORIGIN, USUAL_DEFAULTS, config_text
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.extensions import Extension, LaunchExtras, included_in, scripts_directory
from mjolnir.sessions.session import Session
from mjolnir.system.worker_directory import ON_PATH

# Git applies a remote's refspecs to a branch that is named, but not to `HEAD`. So these two put the
# branch's name in its place. The second runs as a subcommand, after Git has taken its own options.
_GIT = r"""#!/bin/sh
IFS=:
for each in $PATH; do
    [ -x "$each/git" ] && [ ! -e "$each/git-mj-push" ] && git=$each/git && break
done
unset IFS
case " $* " in *" push "*) ;; *) exec "${git:?git is not installed}" "$@" ;; esac
previous= command=
for word; do
    shift
    case $command:$previous:$word in
    :-[Cc]:* | :*:-*) ;;
    :*:push) command=push word=mj-push ;;
    :*) command=$word ;;
    esac
    set -- "$@" "$word"
    previous=$word
done
MJ_GIT=$git exec "${git:?git is not installed}" "$@"
"""
_PUSH = r"""#!/bin/sh
branch=$(git symbolic-ref --quiet HEAD)
for word; do
    shift
    case $word in
    HEAD | @) word=${branch:-$word} ;;
    +HEAD | +@) word=+${branch:-HEAD} ;;
    esac
    set -- "$@" "$word"
done
exec "$MJ_GIT" push "$@"
"""


@frozen
class PushGuard(Extension):
    """Nothing is written into a repository, so the person's own Git there is as it was."""

    _jobs: Jobs

    async def launch_extras(self, session: Session) -> LaunchExtras:
        checkout, record = session.environment.checkout, session.record
        if not (checkout and checkout["repositories"]):
            return LaunchExtras()
        own, git_config = f"mj/{(record.parent_id or record.id)[:8]}", []
        scripts = {f"{ON_PATH}/git": _GIT, f"{ON_PATH}/git-mj-push": _PUSH}
        directories = await self._git_directories(session, checkout)
        for number, repository in enumerate(checkout["repositories"]):
            name = f"push-rules-{number}"
            branches = set(repository.get("default_branches", USUAL_DEFAULTS))
            named = {record.start.branch, record.start.new_branch}
            branches -= named if repository["primary"] else set()
            scripts |= _rules(name, _settings(repository), sorted(branches), own)
            git_config += included_in([directories[number]], f"{scripts_directory(session)}/{name}")
        return LaunchExtras(git_config=git_config, scripts=scripts)

    async def _git_directories(self, session: Session, checkout: Json) -> list[str]:
        if checkout["managed"]:
            return [f"{each['path']}/.git" for each in checkout["repositories"]]
        found = await self._jobs.run(session.environment, "git_directories", {"checkout": checkout})
        return list(found["directories"])


def _settings(repository: Json) -> dict[str, str]:
    has_origin = repository["origin"] not in (None, repository["path"])
    return dict(repository["config"]) | ({ORIGIN: repository["origin"]} if has_origin else {})


def _rules(
    name: str, settings: Mapping[str, str], branches: Iterable[str], own: str
) -> dict[str, str]:
    """Files of Git settings. `name` includes each of the others while its branch is checked out."""
    urls = (key for key in settings if re.fullmatch(r"remote\..+\.url", key))
    keys = [key for url in urls if (key := url.removesuffix("url") + "push") not in settings]
    # With these, a push from any other branch could move the default one too.
    is_wide = settings.get("push.default") in ("matching", "upstream", "tracking")
    files, rules = {}, [("push.default", "current")] * is_wide
    for number, branch in enumerate(branches):
        rules.append((f"includeIf.onbranch:{branch}.path", f"{name}-{number}"))
        redirected = [(key, f"refs/heads/{branch}:refs/heads/{own}") for key in keys]
        # A remote that the agent adds has no such refspec, so there it must name a branch.
        files[f"{name}-{number}"] = config_text([*redirected, ("push.default", "nothing")])
    return {**files, name: config_text(rules)}
