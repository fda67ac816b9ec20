"""`mj destroy` and `mj forget`, and options that are given twice."""

import json
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner

from mjolnir.cli.main import mj
from tests.support.daemon import wait_until
from tests.support.processes import processes_under
from tests.support.sessions import start_session
from tests.support.sshd import Sshd
from tests.support.terminal import Terminal


def exists(session):
    return session.request("GET").status == 200


@pytest.mark.slow
def test_at_a_terminal_destroy_names_the_work_and_asks(shared, project):
    work = "run: echo out >.gitignore; mkdir -p out/__pycache__; touch out/report out/__pycache__/a"
    live, suspended = (start_session(shared, project, prompt=work) for _ in range(2))
    suspended.suspend()
    both = "destroy", "-s", live.id, "-s", suspended.id
    for answer, status in [("\n", 1), ("y\n", 0)]:
        assert (exists(live), exists(suspended)) == (True, True)
        with Terminal(shared.env, shared.home, *both) as terminal:
            for each in (live, suspended):
                terminal.expect(each.id[:8])
                terminal.expect("1 uncommitted change; Git ignores project/out/report.")
            terminal.expect("Destroy 2 sessions? [y/N]")
            terminal.type(answer)
            assert terminal.exit_status() == status
    assert (exists(live), exists(suspended)) == (False, False)


def test_a_mistyped_id_destroys_nothing(session):
    assert session.daemon.mj("destroy", "-s", session.id, "-s", "0" * 8).returncode == 1
    assert exists(session)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("suspend -s a -s b", "--session"),
        ("prompt --session=a x -sb", "--session"),
        ("new --model a --model b", "--model"),
        ("-i a ps -i b", "--instance"),
        ("daemon --workspace a status --workspace b", "--workspace"),
    ],
)
def test_an_option_that_takes_one_value_is_refused_twice(line, named):
    result = CliRunner().invoke(mj, [*line.split(), "--help"])
    assert (result.exit_code, f"{named} was given more than once" in result.output) == (2, True)


def test_what_only_looks_like_a_repeat_is_allowed():
    line = "new --title --model --model m --mount a:b --mount c:d --dirty --dirty --help -- --title"
    assert CliRunner().invoke(mj, line.split()).exit_code == 0


def kill_all(processes):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    return processes


@pytest.mark.slow
def test_abandon_ends_a_session_whose_host_is_gone_even_while_a_destroy_waits(machine, tmp_path):
    with Sshd(tmp_path / "host") as host:
        machine.configure(f'{host.toml()}\n[targets.far]\nkind = "bare"\nmachine = "remote"')
        machine.start()
        session = start_session(machine, machine.project, target_id="far", project_is_local=True)
        # Its worker goes as the host does.
        host.proxy.freeze()
        wait_until(lambda: not kill_all(processes_under(host.home)))
        assert session.post("/destroy/preview")["is_out_of_reach"]
        session.post("/destroy")
        wait_until(lambda: "Waiting for the target" in session.get().get("progress", ""))
        abandoned = machine.mj("destroy", "-s", session.id, "--abandon")
        assert (abandoned.returncode, exists(session)) == (0, False), abandoned.stderr
    assert "Traceback" not in machine.log, machine.log


def files_with(directory, word):
    files = (each for each in directory.rglob("*") if each.is_file())
    return [str(each.relative_to(directory)) for each in files if word in each.read_bytes().lower()]


@pytest.mark.slow
def test_forgotten_text_is_in_no_file_of_the_data_directory(machine):
    project = machine.project
    # The index shares a word's first letters with the word before, so only its end is looked for.
    secret, ending = "Qzxjkvwpfgbh", b"jkvwpfgbh"
    assert machine.mj("daemon", "start").returncode == 0
    machine.wait_ready()
    kept = start_session(machine, project, prompt="say: quokka")
    session = start_session(machine, project, prompt=f"say: {secret}", command_id="c")
    session.answer(f"run: echo {secret} > {secret}.txt; seq -f '{secret} %g' 3000")
    session.turn(f"reply: {json.dumps({'error': {'code': 1, 'message': secret}})}")
    assert session.id[:8] in machine.mj("search", secret).stdout
    session.suspend()
    session.resume()
    session.answer(f"say: {secret} again")
    drafts = machine.data_dir / "dashboard/local/memory.json"
    drafts.parent.mkdir(parents=True)
    drafts.write_text(json.dumps({"version": 1, f"draft {session.id}": secret}))
    machine.stop()
    with open(machine.locations.log_file, "a") as log:
        log.write(f"The checkpoint of {session.id} failed:\n\t{secret}\nAnother line\n")
    assert machine.mj("daemon", "start").returncode == 0
    machine.wait_ready()
    assert machine.request("POST", f"/wiki/sessions/{session.id}/forget", {}).status == 409
    assert machine.mj("forget", session.id).returncode == 2
    assert len(files_with(machine.data_dir, ending)) > 3

    for _ in range(2):
        forgotten = machine.mj("forget", session.id[:8], "--yes")
        assert forgotten.returncode == 0, forgotten.stderr
        assert files_with(machine.data_dir, ending) == []
    assert machine.call("GET", f"/wiki/search?q={secret}")["rows"] == []
    assert kept.id[:8] in machine.mj("search", "quokka").stdout
    assert kept.answer("recall").startswith("say: quokka")
    assert machine.mj("daemon", "restart").returncode == 0
    assert (files_with(machine.data_dir, ending), "Another line" in machine.log) == ([], True)
