import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from mjolnir.cli.main import MODULES, mj
from tests.support.canned_server import answer, canned_server

FINISHED = answer({"outcome": "finished", "final_message": "done", "session": {}})
SESSION = "0123abcd"


@pytest.fixture
def run(tmp_path):
    """Runs `mj` in this process, against canned answers. Gives its result and its requests."""

    def run(*arguments, answers=(FINISHED,), input=None):
        socket = tmp_path / "daemon.sock"
        socket.unlink(missing_ok=True)
        env = dict.fromkeys(("HOME", "MJ_DATA_DIR", "MJ_CONFIG_DIR"), str(tmp_path))
        with canned_server(socket, *answers) as requests:
            result = CliRunner(env=env, catch_exceptions=False).invoke(mj, arguments, input)
        return result, requests

    return run


def test_help_lists_every_command(run):
    result, _ = run("--help")
    assert set(MODULES) <= set(result.stdout.replace(",", "").split())
    assert len(result.stdout.splitlines()) < 65


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["promt"], "Did you mean 'prompt'"),
        (["fix the bug"], "mj run"),
        (["-i", "../up", "sessions"], "instance name"),
        (["prompt", "--session", SESSION], "Missing TEXT"),
        (["prompt", SESSION], "Missing TEXT"),
        (["prompt", "-s", SESSION, "two", "words"], "needs quotes"),
        *(([name], "Name the session") for name in ("destroy", "forget", "clear-queue")),
        (["prompt", "--session", "", "hi"], "empty"),
        (["prompt", "--session", SESSION, "hi", "--prompt-file", "x"], "not both"),
        (["new", "--subagent-subtle-effort", "high"], "needs --subagent-subtle"),
        (["new", *["--reviewer", "m"] * 4], "at most 3"),
        (["run", "--session", SESSION, "--profile", "shell", "hi"], "do not apply"),
        (["new", "--dirty", "--in-place"], "--dirty is for a clone"),
        (["move", "-s", SESSION], "--profile, --target or both"),
        (["move-sources", "-s", SESSION, "--cleanup", "x"], "needs --yes"),
        (["export", "-s", SESSION, "--branch", "b"], "go together"),
        (["export", "-s", SESSION, "--kind", "branch", "--branch", "b", "--out", "x"], "pushed"),
        (["fetch", "-s", SESSION, "--path", "x", "--ls", "--stdout"], "only one"),
        (["stop-task", "-s", SESSION], "TASK_ID or --all"),
        (["transcript", "-s", SESSION, "--finished-only", "--role", "user"], "no other role"),
    ],
)
def test_a_usage_error_exits_with_2_and_sends_nothing(run, arguments, words):
    result, requests = run(*arguments)
    assert (result.exit_code, requests) == (2, [])
    assert words in result.stderr


def test_prompt_makes_one_request_and_loads_nothing_heavy(tmp_path):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from mjolnir.__main__ import main; main()"
    )
    with canned_server(tmp_path / "daemon.sock", FINISHED) as requests:
        result = subprocess.run(
            [sys.executable, "-c", script, "prompt", "--session", SESSION, "--queue", "hi"],
            env={"HOME": str(tmp_path), "MJ_DATA_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )
    [(line, body)] = requests
    assert line == f"POST /api/v1/sessions/{SESSION}/prompt"
    assert body.pop("command_id")
    assert body == {"text": "hi", "queue": True, "wait": {}}
    heavy = {"twisted", "attr", "cattrs", "http.client", "ssl", "subprocess", "mjolnir.config"}
    assert not heavy & set(result.stdout.split())


@pytest.mark.parametrize(
    ("outcome", "status"),
    {
        **dict.fromkeys(["finished", "input_required"], 0),
        **dict.fromkeys(["timeout", "error", "cancelled", "quota_limit", "stopped", "novel"], 1),
    }.items(),
)
def test_wait_prints_the_response_unchanged_whatever_its_exit_status(run, outcome, status):
    body = b'{ "outcome":"%b", "session":{},  "message": "why \xc2\x9b"}' % outcome.encode()
    result, _ = run("wait", "--session", SESSION, "--json", answers=[answer(body)])
    assert (result.exit_code, result.stdout_bytes) == (status, body + b"\n")
    assert (f"{outcome}: why \\x9b" in result.stderr) == bool(status)


def test_text_is_the_same_from_an_argument_a_pipe_and_a_windows_file(run, tmp_path):
    saved = b"\xef\xbb\xbf" + "né\r\n한".encode()
    (tmp_path / "prompt.txt").write_bytes(saved)
    for source in (["né\n한"], ["-"], ["--prompt-file", str(tmp_path / "prompt.txt")]):
        _, [(_, body)] = run("prompt", "--session", SESSION, *source, input=saved)
        assert body["text"] == "né\n한"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (["-"], "not UTF-8"),
        (["--prompt-file", "/dev/zero"], "longer than"),
        (["\udcff"], "UTF-8"),
    ],
)
def test_unusable_text_is_refused_by_name(run, source, words):
    result, requests = run("prompt", "--session", SESSION, *source, input="é".encode("utf-16"))
    assert (result.exit_code, requests) == (1, [])
    assert words in result.stderr


def test_a_short_prefix_is_resolved_or_its_candidates_are_named(run):
    listed = answer({"sessions": [{"id": "ab12", "title": "one"}, {"id": "ab34", "title": "two"}]})
    _, requests = run("wait", "--session", "AB3", answers=[listed, FINISHED])
    assert requests[1][0] == "POST /api/v1/sessions/ab34/wait"
    result, requests = run("destroy", "--session", "ab", answers=[listed])
    assert (result.exit_code, len(requests)) == (1, 1)
    assert "ab12  one\n  ab34  two" in result.stderr


def test_new_passes_on_every_flag(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = """--profile p --target t --bundle b --project-directory sub --workspace-id w --title T
        --model m --effort e --at A --branch B --base C --no-later-history --cpus 4 --memory-gib 2
        --no-project-memory --no-github-events --review push --reviewer r1 --reviewer r2:high
        --subagents mjolnir --subagent-straightforward s1 --subagent-subtle s2
        --subagent-subtle-effort max --subagent-oracle o --subagent-oracle-effort low
        --oracle disabled task"""
    result, [(_, body)] = run("new", *flags.split(), answers=[answer({"session_id": "id"}, 201)])
    assert result.stdout == "id\n"
    assert body.pop("command_id")
    assert body == {
        "profile_id": "p",
        "target_id": "t",
        "bundle_id": "b",
        "project_directory": str(tmp_path / "sub"),
        "workspace_id": "w",
        "title": "T",
        "model": "m",
        "effort": "e",
        "at": "A",
        "branch": "B",
        "base": "C",
        "no_later_history": True,
        "cpus": 4,
        "memory_bytes": 2 * 2**30,
        "no_project_memory": True,
        "no_github_events": True,
        "review": {
            "mode": "push",
            "reviewers": [{"model": "r1"}, {"model": "r2", "effort": "high"}],
        },
        "subagents": {
            "mode": "mjolnir",
            "straightforward": {"model": "s1"},
            "subtle": {"model": "s2", "effort": "max"},
        },
        "oracle": False,
        "oracle_choice": {"model": "o", "effort": "low"},
        "prompt": "task",
    }


def test_a_destroy_that_fails_after_it_was_accepted_exits_with_1(run):
    session = [{"lifecycle": "suspending"}, {"lifecycle": "failed", "error": "disk is busy"}]
    replies = [answer({"id": SESSION}), answer(b"", 202), *map(answer, session)]
    result, _ = run("destroy", "--session", SESSION, "--json", answers=replies)
    assert (result.exit_code, json.loads(result.stdout)) == (1, {})
    assert "disk is busy" in result.stderr


def test_a_download_that_is_cut_leaves_the_earlier_file(run, tmp_path):
    out = tmp_path / "out" / "work.patch"
    out.parent.mkdir()
    out.write_text("earlier")
    out.chmod(0o600)
    line = ["export", "-s", SESSION, "--out", str(out)]
    result, _ = run(*line, answers=[answer(b"a whole patch")[:-3]])
    assert (result.exit_code, out.read_text()) == (1, "earlier")
    result, _ = run(*line, answers=[answer(b"a whole patch")])
    assert (result.exit_code, out.read_text()) == (0, "a whole patch")
    assert (list(out.parent.iterdir()), out.stat().st_mode & 0o777) == ([out], 0o600)


def test_a_file_that_cannot_be_written_costs_no_export(run, tmp_path):
    result, requests = run("export", "-s", SESSION, "--out", str(tmp_path / "absent" / "x"))
    assert (result.exit_code, requests, "cannot write" in result.stderr) == (1, [], True)


def test_a_retained_source_is_listed_and_removed(run):
    source = {"id": "e1", "target_id": "rack", "directory": "/srv/old"}
    result, _ = run("move-sources", "-s", SESSION, answers=[answer({"sources": [source]})])
    assert result.stdout.splitlines()[1].split() == ["e1", "rack", "/srv/old"]
    line = ["move-sources", "-s", SESSION, "--cleanup", "e1", "--yes"]
    _, requests = run(*line, answers=[answer({"sources": []})])
    assert requests == [(f"DELETE /api/v1/sessions/{SESSION}/move-sources/e1", None)]


def test_stop_task_reports_every_task_and_fails_if_any_stop_did(run):
    tasks = [{"id": name, "can_stop": name != "fixed"} for name in ("ok", "fixed", "ended", "bad")]
    replies = [
        answer({"id": SESSION, "background_tasks": tasks}),
        answer(b"", 202),
        answer({"error": "no such task"}, 409),
        answer({"error": "it would not stop"}, 500),
    ]
    result, _ = run("stop-task", "-s", SESSION, "--all", "--json", answers=replies)
    assert result.exit_code == 1
    assert json.loads(result.stdout) == {
        "session_id": SESSION,
        "accepted_task_ids": ["ok"],
        "skipped_task_ids": ["fixed", "ended"],
        "failures": {"bad": "it would not stop"},
    }


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from mjolnir.cli.main import mj;"
        "mj(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"twisted", "treq", "attr", "cattrs", "textual"} & set(loaded)
