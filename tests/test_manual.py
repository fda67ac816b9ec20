"""The manual says what is so: its reference is current, and its links, paths and examples work."""

import re
import runpy
import subprocess
from pathlib import Path

import click
import pytest

from mjolnir.cli.main import mj
from mjolnir.config.environment import Sources
from mjolnir.config.parsing import parse_config
from mjolnir.locations import Locations
from tests.support.daemon import PREFIX
from tests.support.repositories import git

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = {
    page: page.read_text()
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md")))
}


def blocks(language, *pages):
    texts = [PAGES[page] for page in pages or PAGES]
    return [each for text in texts for each in re.findall(rf"(?s)```{language}\n(.*?)```", text)]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", PAGES[page])
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", PAGES[page]):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_the_reference_is_current(shared):
    pages = runpy.run_path(ROOT / "scripts" / "reference.py")["pages"]
    for page, text in pages(shared.call("GET", "/openapi.json")):
        assert PAGES[page] == text, "run: python -m scripts.reference"


def test_every_link_leads_somewhere():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(DOCS.rglob("*.md")) <= {target for target, _ in links(ROOT / "README.md")}


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_every_path_exists(name):
    paths = re.findall(r"`([\w/]+/|[\w/]+\.py)`", PAGES[DOCS / name])
    assert len(paths) > 30
    missing = [p for p in paths if not ((ROOT / p).exists() or (ROOT / "mjolnir" / p).exists())]
    assert missing == []


def test_every_configuration_is_valid():
    examples = blocks("toml")
    assert len(examples) > 10
    for example in examples:
        parse_config(example, Locations.find({"HOME": "/h"}), Sources({}, {}, "s"), {}, "linux")


def test_every_command_and_option_exists():
    context = click.Context(mj)
    # The changelog may name what has gone, as does the list of differences from the contracts.
    text = "\n".join(v for k, v in PAGES.items() if k.stem not in ("CHANGELOG", "compatibility"))
    lines = re.findall(r"(?m)(?:^|[`(]|\$ )mj ([a-z][^`#'\")\n]*)", text)
    assert len(lines) > 100
    for line in lines:
        command, words = mj, line.split()
        while isinstance(command, click.Group) and words and words[0][0].islower():
            command = command.get_command(context, words.pop(0))
            assert command, line
        known = {name for option in command.params for name in option.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.slow
def test_the_tour_prints_what_it_shows(own):
    own.stop()
    directory, session = own.home, "246d1750"
    steps = "".join(blocks("console", DOCS / "tour.md")).replace("sleep 10", "sleep 1")
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", steps):
        ran = subprocess.run(
            command.replace("246d1750", session),
            shell=True,
            env=own.env,
            cwd=directory,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        directory = own.home / "shop"
        if started := re.search(r"^Session (\w+)", ran.stdout, re.MULTILINE):
            session = started[1]
        assert ran.returncode == shown.startswith("Error"), ran.stdout
        assert set(shown.replace("246d1750", session).splitlines()) <= set(ran.stdout.splitlines())
    assert "Closed on Sundays" in (directory / "README.md").read_text()


def test_the_run_over_http_works(own, project):
    (script,) = blocks("bash", DOCS / "how-to" / "script.md")
    given = {"API": own.url + PREFIX, "TOKEN": own.token, "PROJECT": str(project)}
    output = subprocess.check_output(
        ["bash", "-eo", "pipefail", "-c", script], env=own.env | given, cwd=own.home, text=True
    )
    assert re.findall(r"}(\w+)$|^(\w+)$", output, re.MULTILINE) == [
        ("finished", ""),
        ("", "finished"),
        ("stopped", ""),
    ]
    assert "+hello" in output
    git(project, "bundle", "verify", str(own.home / "work.bundle"))
