import json
import tomllib

import pytest

from mjolnir.cli.project_proposal import propose
from mjolnir.config.projects import read_project_file
from tests.support.repositories import write

SERVER = {"name": "My API", "runtimeExecutable": "uvicorn", "port": 8000, "cwd": "a b"}
SERVER["runtimeArgs"] = ["app:app", "--port=8000", "$(x)"]
VITE = {"name": "dev", "runtimeExecutable": "bun", "runtimeArgs": ["run", "dev"], "port": 5173}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"uv.lock": "", "pyproject.toml": '[dependency-groups]\ntests = ["pytest"]'},
            {
                "setup": "uv sync --frozen --group tests",
                "check": "uv run --no-sync python -m pytest",
            },
        ),
        (
            {"requirements.txt": "flask\npytest\n"},
            {
                "setup": "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
                "check": ".venv/bin/python -m pytest",
            },
        ),
        (
            {"package-lock.json": "", "package.json": '{"scripts": {"dev": "vite", "build": "x"}}'},
            {
                "setup": "npm ci",
                "check": "npm run build",
                "run": {"dev": 'npm run dev -- --port "$PORT"'},
            },
        ),
        (
            {"pnpm-lock.yaml": "", "package.json": '{"scripts": {"test": "x"}}', "go.mod": ""},
            {
                "setup": "pnpm install --frozen-lockfile && go mod download",
                "check": "pnpm run test && go test ./...",
            },
        ),
        (
            {"Cargo.toml": "", ".claude/launch.json": json.dumps({"configurations": [SERVER]})},
            {
                "setup": "cargo fetch",
                "check": "cargo test",
                "run": {"My-API": "cd 'a b' && uvicorn app:app --port=\"$PORT\" '$(x)'"},
            },
        ),
        (
            {"pyproject.toml": '[project]\n[dependency-groups]\ntests = ["pytest", "freezegun"]'},
            {
                "setup": "python3 -m venv .venv && .venv/bin/pip install 'pip>=25.1'"
                " && .venv/bin/pip install -e . --group tests",
                "check": ".venv/bin/python -m pytest",
            },
        ),
        (
            {"requirements.txt": "flask", "requirements_dev.txt": "ruff", "tests/test_a.py": ""},
            {
                "setup": "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
                " -r requirements_dev.txt pytest",
                "check": ".venv/bin/python -m pytest",
            },
        ),
        (
            {
                "bun.lockb": "",
                "package.json": '{"scripts": {"dev": "vite"}}',
                ".claude/launch.json": json.dumps({"configurations": [VITE]}),
            },
            {
                "setup": "bun install --frozen-lockfile",
                "run": {"dev": 'bun run dev --port "$PORT"'},
            },
        ),
        ({}, {}),
    ],
    ids=[
        "uv",
        "pip",
        "npm",
        "pnpm and go",
        "cargo and a launch",
        "a group",
        "no pytest",
        "a launch of Vite",
        "nothing",
    ],
)
def test_a_proposal_follows_from_the_files_and_can_be_read(project, files, expected):
    write(project, files)
    text = propose(project).text
    assert tomllib.loads(text) == expected
    assert read_project_file(expected, text).setup == expected.get("setup")


def test_requirements_as_powershell_saves_them_are_no_obstacle(project):
    (project / "requirements.txt").write_text("flask\r\n", encoding="utf-16")
    assert propose(project).setup[-1] == ".venv/bin/pip install -r requirements.txt"
