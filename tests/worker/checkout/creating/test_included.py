import pytest

from mjolnir.worker.checkout.creating.included import copy_included
from mjolnir.worker.checkout.git import Git
from tests.support.repositories import commit, git, status, write

RULES = "# Secrets\n.env*\n!.env.production\nconfig/\n*.txt\nnode_modules/\n.venv\n"
COPIED = {".env", "app/.env.local", "config/a b.yml"}
LEFT = {".env.production", "notes.txt", "other.log", "node_modules/a/.env", ".venv/pyvenv.cfg"}


def copied_with(project, rules):
    commit(project, {".gitignore": ".env*\nconfig\n*.log\nnode_modules\n.venv\n"})
    git(project.parent, "clone", "--quiet", project, clone := project.with_name("clone"))
    write(project, dict.fromkeys(COPIED | LEFT, ""))
    (project / ".worktreeinclude").write_bytes(rules)
    notices, clean = [], status(clone)
    copy_included(Git.at(str(project)), Git.at(str(clone)), notices)
    assert status(clone) == clean
    return {name for name in COPIED | LEFT if (clone / name).exists()}, notices


@pytest.mark.parametrize(
    "rules",
    [RULES.replace("\n", end).encode("utf-8-sig") for end in ("\n", " \r\n", "\r")],
    ids=["lf", "crlf", "cr"],
)
def test_a_file_is_copied_if_it_matches_and_is_ignored_and_no_package_is(project, rules):
    copied, [notice] = copied_with(project, rules)
    assert copied == COPIED
    assert "nothing from .venv, node_modules" in notice


def test_rules_that_git_would_misread_are_reported(project):
    copied, [notice] = copied_with(project, RULES.encode("utf-16"))
    assert (copied, "line 1: is not UTF-8" in notice) == (set(), True)


def test_a_link_works_in_the_clone_or_is_named_and_never_leads_out_of_it(project):
    write(project.parent, {"elsewhere": "private"})
    write(project, {"unlisted.log": "kept"})
    links = {"inside": ".env", "unlisted": "unlisted.log", "absolute": project / "unlisted.log"}
    for name, target in {**links, "outside": "../elsewhere"}.items():
        (project / f".env.{name}").symlink_to(target)
    _, [notice] = copied_with(project, b"/.env*")
    clone = project.with_name("clone")
    assert [each.name for each in clone.iterdir() if each.is_symlink()] == [".env.inside"]
    assert {(clone / f".env.{name}").read_text() for name in ("unlisted", "absolute")} == {"kept"}
    assert (".env.outside" in notice, (clone / ".env.outside").exists()) == (True, False)
