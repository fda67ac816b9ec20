import json
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.jobs import WORKER_PYTHON


class Client:
    def __init__(self, process):
        self.process = process
        self.updates = []

    def send(self, method, **params):
        request = {} if method == "session/cancel" else {"id": 1}
        message = {**request, "method": method, "params": {"sessionId": "s", **params}}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def prompt(self, text):
        self.updates = []
        self.send("session/prompt", prompt=[{"type": "text", "text": text}])

    def receive(self):
        message = json.loads(self.process.stdout.readline())
        if "method" in message:
            self.updates.append(message["params"]["update"])
        return message

    def reply(self):
        while "id" not in (message := self.receive()):
            pass
        return message.get("result", message.get("error"))

    def run(self, text):
        self.prompt(text)
        return self.reply()

    def first_line(self):
        while "\n" not in self.output:
            self.receive()
        return self.output.partition("\n")[0]

    @property
    def output(self):
        return "".join(each["content"]["text"] for each in self.updates if "content" in each)


@pytest.fixture
def shell(archive, tmp_path):
    argv = [WORKER_PYTHON, "-I", "-S", archive, "shell"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = Client(process)
        client.send("initialize", protocolVersion=1)
        assert client.reply()["agentCapabilities"]["loadSession"]
        client.send("session/load", cwd=str(tmp_path))
        assert client.reply() == {}
        yield client
        process.stdin.close()
        assert process.wait() == 0


def wait_for_death(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([process], timeout=0.05)


def test_a_prompt_is_one_tool_call_in_the_sessions_directory(shell, tmp_path):
    assert shell.run("pwd -P\r\ncat; echo trouble >&2") == {"stopReason": "end_turn"}
    assert shell.output == f"{tmp_path.resolve()}\ntrouble\n"
    calls = [(each["sessionUpdate"], each["status"]) for each in shell.updates if "status" in each]
    assert calls == [("tool_call", "in_progress"), ("tool_call_update", "completed")]


@pytest.mark.parametrize(
    ("command", "cause"),
    [("exit 3", "status 3"), ("kill -9 $$", "signal 9"), ("-x", "status 127"), ("a\0", "NUL")],
)
def test_a_failed_command_fails_the_turn_and_not_the_agent(shell, command, cause):
    assert cause in shell.run(command)["message"]
    assert shell.run("true") == {"stopReason": "end_turn"}


def test_a_character_split_between_reads_arrives_whole(shell, tmp_path):
    shell.run("mkfifo go")
    shell.prompt(r"printf 'a\n\355\225'; cat go; printf '\234\377\355'")
    shell.first_line()
    (tmp_path / "go").write_text("")
    shell.reply()
    assert shell.output == "a\n한\ufffd\ufffd"


def test_a_long_script_and_its_long_output_are_whole(shell):
    text = "é" * 300_000
    shell.run(f"echo {text}")
    assert shell.output == f"{text}\n"


def test_a_background_child_neither_holds_the_turn_nor_dies_of_writing(shell, tmp_path):
    shell.run("mkfifo go lived; (cat go; echo late; echo yes >lived) & echo early")
    assert shell.output == "early\n"
    (tmp_path / "go").write_text("")
    assert (tmp_path / "lived").read_text() == "yes\n"


@pytest.mark.parametrize("preamble", ["", "trap '' TERM;"])
def test_cancelling_ends_the_whole_group(shell, preamble):
    shell.prompt(f"{preamble} sleep 600 & echo $!; wait")
    child = int(shell.first_line())
    shell.send("session/cancel")
    assert shell.reply() == {"stopReason": "cancelled"}
    wait_for_death(child)


def test_closing_the_input_ends_the_command(shell):
    shell.prompt("echo $$; exec sleep 600")
    command = int(shell.first_line())
    shell.process.stdin.close()
    shell.process.wait()
    assert not psutil.pid_exists(command)


def test_a_missing_directory_and_an_unknown_method_are_errors(shell, tmp_path):
    tmp_path.rmdir()
    assert str(tmp_path) in shell.run("true")["message"]
    shell.send("session/set_mode")
    assert shell.reply()["code"] == -32601
