import pytest

from mjolnir.worker.tools.scripts import KEPT_CHARACTERS
from tests.support.workers import is_running, wait_until

WAITS = "while [ ! -e go ]; do sleep 0.02; done"


def run(link, script):
    command_id = link.submit("shell", script=script, purpose="setup")
    ended = link.wait_for("command_ended", command_id=command_id)
    texts = link.found("text", role="terminal", message_id=command_id)
    return {**ended, "text": "".join(each["text"] for each in texts)}


def test_a_script_runs_in_the_checkout_behind_a_closed_gate_and_shows_no_secret(worker):
    link = worker.run(environment={"MY_KEY": "hunter2-hunter2"}, umask=0o027)
    link.submit("hold", purpose="test", park=True)
    script = "pwd; umask; cat; printf $MY_KEY >&2"
    ended = run(link, script)
    assert ended["outcome"] == "succeeded"
    assert ended["text"] == f"$ {script}\n{worker.cwd}\n0027\n[redacted]"


@pytest.mark.parametrize(
    ("script", "reason", "message"),
    [
        ("seq 50; exit 3", "nonzero_exit", "status 3. Its output ends:\n41\n"),
        ("kill -9 $$", "signaled", "signal 9"),
        ("true\0", "command_failed", "null byte"),
    ],
)
def test_a_failure_says_why(link, script, reason, message):
    ended = run(link, script)
    assert (ended["outcome"], ended["reason"]) == ("failed", reason)
    assert message in ended["message"]


def test_a_script_is_stopped_at_its_deadline(worker):
    link = worker.run(environment={"MJ_SCRIPT_TIMEOUT_MS": "50"})
    assert run(link, "sleep 600")["reason"] == "timed_out"


def test_long_output_keeps_its_start_and_its_end(link):
    text = run(link, "seq 300000")["text"]
    assert text.startswith("$ seq 300000\n1\n2\n")
    assert text.endswith("\n299999\n300000\n")
    assert "characters omitted" in text
    assert len(text) < 2 * KEPT_CHARACTERS + 100


def test_prompts_wait_for_a_script_that_outlives_the_agents_start(worker):
    script = {"command_id": "s", "kind": "shell", "script": WAITS}
    link = worker.run(commands=[script, {"command_id": "p", "kind": "prompt", "text": "say: hi"}])
    link.wait_for("agent_ready")
    (worker.cwd / "go").touch()
    ended = link.wait_for("command_ended", command_id="s", outcome="succeeded")
    assert link.wait_for("turn_started")["n"] > ended["n"]


def test_what_a_script_leaves_running_ends_with_the_session(worker, link):
    server = int(run(link, "sleep 600 & echo $!")["text"].split()[-1])
    link.turn("crash")
    link.turn("say: back")
    assert is_running(server)
    worker.stop()
    assert not is_running(server)


def test_a_script_is_ended_and_never_run_again_after_a_crash(worker):
    script = {"command_id": "s", "kind": "shell", "script": f"echo $$ >> pids; {WAITS}"}
    worker.run(commands=[script])
    pids = worker.cwd / "pids"
    pid = wait_until(lambda: pids.exists() and pids.read_text())
    worker.kill()
    link = worker.run()
    assert link.wait_for("command_ended", command_id="s")["reason"] == "worker_restarted"
    wait_until(lambda: not is_running(int(pid)))
    link.turn("say: hi")
    assert pids.read_text() == pid
