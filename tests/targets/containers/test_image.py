"""`mj image build`, with a script for the engine: a real build needs a package registry."""

import subprocess
from pathlib import Path

import pytest

from mjolnir.harnesses import HARNESSES
from mjolnir.image import DEFAULT_IMAGE
from tests.support.daemon import SCRIPTS
from tests.support.jobs import run_job

CODEX = "{0.name}@{0.version}".format(HARNESSES["codex"].package)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def build(tmp_path):
    script(tmp_path / "docker", 'printf "%s\\n" "$@"')
    script(tmp_path / "container", "exit 3")

    def build(*arguments):
        argv = [SCRIPTS / "mj", "image", "build", *arguments]
        env = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
        return subprocess.run(argv, env=env, capture_output=True, text=True)

    return build


def test_the_default_image_has_every_pinned_adapter(build):
    _, tag, recipe, adapters, _, said = build().stdout.splitlines()
    assert (tag, said) == (f"--tag={DEFAULT_IMAGE}", f"Built {DEFAULT_IMAGE}.")
    assert "ARG ADAPTERS" in Path(recipe.removeprefix("--file=")).read_text()
    assert adapters.count(" ") + 1 == sum(bool(each.package) for each in HARNESSES.values())


def test_the_tag_the_base_and_the_agents_can_be_chosen(build):
    given = build("--tag", "mine:1", "--base", "theirs:2", "--agent", "codex").stdout.splitlines()
    assert {"--tag=mine:1", "--build-arg=BASE=theirs:2", f"--build-arg=ADAPTERS={CODEX}"} < {*given}
    assert "--build-arg=ADAPTERS=" in build("--agent", "none").stdout.splitlines()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--engine", "podman"], 1, "podman must be installed"),
        (["--engine", "apple-container"], 1, "ended with status 3"),
        (["--agent", "clod"], 2, "'clod' is not one of"),
    ],
)
def test_a_build_that_fails_says_why(build, arguments, status, words):
    result = build(*arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_an_adapter_that_the_image_provides_is_not_installed_again(archive, tmp_path):
    provided = script(tmp_path / CODEX / "node_modules/.bin/codex-acp", "")
    env = {"PATH": str(tmp_path), "HOME": str(tmp_path), "MJ_ADAPTERS_DIR": str(tmp_path)}
    run = run_job(archive, "install", {"harness": "codex"}, env=env)
    assert (run.result, run.progress) == ({"executable": str(provided)}, [])
