"""Jobs that give a clone what the person has set up for an agent in its source."""

from __future__ import annotations

import os
from collections.abc import Mapping

from mjolnir.protocol import Json
from mjolnir.system.paths import named, parents
from mjolnir.system.small_files import MAX_BYTES, described, read_files
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import below
from mjolnir.worker.checkout.personal_files import give, untracked
from mjolnir.worker.jobs.job import Job


def run_read_setup(job: Job) -> Json:
    """On the source's machine: read what the agent would find there, and would not in a clone.

    Request: {harness, home: null for the usual one, source: null if it is no directory,
    subdirectory, clone, is_home_staged, approvals, read_only, with_secrets}
    Result: {files, settings, option_files, notices}. The first two are for `give_setup`.
    """
    from mjolnir.harnesses import HARNESSES
    from mjolnir.harnesses.project_setup import ClonedProject

    request = job.request
    harness, inner = HARNESSES[request["harness"]], request["subdirectory"]
    source, names, secret = _work_tree(request["source"]), [], []
    directories, main_worktree = [], None
    if source:
        names = untracked(source, inner, harness.project_files)
        secret = untracked(source, inner, harness.project_settings)
        steps = ["", *filter(None, parents(f"{inner}/"))]
        directories = [below(source.path, step) for step in reversed(steps)]
        common = os.path.join(source.path, source.text("rev-parse", "--git-common-dir"))
        main_worktree = os.path.dirname(os.path.realpath(common))
    home = request["home"] or harness.usual_home(os.environ) or ""
    facts = (request[name] for name in ("is_home_staged", "approvals", "read_only"))
    project = ClonedProject(directories, main_worktree, request["clone"], home, *facts)
    setup, notices = harness.project_setup(project, os.environ), []
    if not request["with_secrets"]:
        servers = ["the MCP servers"] * ("mcp-config" in setup.option_files)
        if withheld := named([*secret, *servers]):
            notices.append(f"The sandbox was not given settings that may hold secrets: {withheld}.")
        secret, setup = [], setup._replace(settings={}, option_files={})
    found, too_large = _read(source.path if source else "", [*secret, *names])
    if too_large:
        notices.append(f"The agent's files pass {MAX_BYTES >> 20} MiB, so it lacks {too_large}.")
    own = harness.approvals_file
    return {
        "files": {name: found[name] for name in names if name in found},
        "settings": {
            **dict.fromkeys({own, below(inner, own)} if own else ()),
            **{name: found[name] for name in secret if name in found},
            **_described({**setup.instructions, **setup.settings}),
        },
        "option_files": dict(setup.option_files),
        "notices": notices,
    }


def run_give_setup(job: Job) -> Json:
    """On the target: write into the primary repository what `read_setup` read.

    Request: {checkout, harness, files, settings}
    Result: {}
    """
    request = job.request
    primary = next(each for each in request["checkout"]["repositories"] if each["primary"])
    if clone := _work_tree(primary["path"]):
        give(clone, request["harness"], request["files"], request["settings"])
    return {}


def _work_tree(path: str | None) -> Git | None:
    """None for one that has gone, is damaged or is bare. The agent starts all the same."""
    git = Git.at(os.path.realpath(path)) if path and os.path.exists(f"{path}/.git") else None
    return git if git and git.attempt("rev-parse", "--git-dir").returncode == 0 else None


def _read(root: str, names: list[str]) -> tuple[dict[str, Json], str]:
    """As many as fit, the smallest first, and words for the rest."""
    paths = {name: os.path.join(root, name) for name in names}
    sizes = {
        name: os.path.getsize(path) for name, path in paths.items() if os.access(path, os.R_OK)
    }
    fitting, room = {}, MAX_BYTES
    for name in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[name]
        if room >= 0:
            fitting[name] = paths[name]
    return read_files(fitting), named(sizes.keys() - fitting.keys())


def _described(texts: Mapping[str, str]) -> dict[str, Json]:
    return {name: described(text.encode(errors="replace"), 0o600) for name, text in texts.items()}
