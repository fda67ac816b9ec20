"""A laptop's sleep: every process stands still, and then the wall clock is hours ahead."""

import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.processes import processes_under
from tests.support.sessions import create_session, start_session

NIGHT = 8 * 3600
# Preloaded into the daemon, workers and agents. As in real sleep, the monotonic clock is unmoved.
CLOCK = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && clock == CLOCK_REALTIME && !access(MORNING, F_OK)) now->tv_sec += NIGHT;
    return failed;
}
"""


@pytest.fixture
def laptop(tmp_path):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    daemon = Daemon(tmp_path / "laptop")
    library = daemon.env["LD_PRELOAD"] = str(tmp_path / "clock.so")
    constants = [f'-DMORNING="{tmp_path}/morning"', f"-DNIGHT={NIGHT}"]
    argv = ["cc", "-shared", "-fPIC", *constants, "-o", library, "-xc", "-"]
    subprocess.run(argv, input=CLOCK, text=True, check=True)
    with daemon:
        yield daemon


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@pytest.mark.slow
def test_a_night_asleep_loses_no_turn_and_times_nothing_out(laptop, project, tmp_path):
    working, prompted = start_session(laptop, project), start_session(laptop, project)
    first, queued = working.prompt(f"tool: {tmp_path}/go"), working.prompt("run: echo queued")
    wait_until(lambda: working.items("tool"), "the tool call")
    silent = [prompted.worker]
    with ThreadPoolExecutor() as threads:
        # The lid closes on a wait, on a prompt that its worker has yet to take, and on a start.
        send(silent, signal.SIGSTOP)
        waiting = threads.submit(working.wait, first)
        sending = threads.submit(prompted.turn, "run: echo once")
        starting = create_session(laptop, project)
        daemon = psutil.Process(laptop.pid)
        others = [*silent, *daemon.children(recursive=True), *processes_under(laptop.data_dir)]
        others = [each for each in others if each != daemon]
        try:
            send([daemon, *others], signal.SIGSTOP)
            (tmp_path / "morning").touch()
            # The daemon wakes first, so every timer falls due before any answer can come.
            send([daemon], signal.SIGCONT)
            laptop.call("GET", "/sessions")
        finally:
            send([daemon, *others], signal.SIGCONT)
        (tmp_path / "go").touch()
        (tmp_path / "go.end").write_text("slept well")
        ends = [waiting.result(), working.wait(queued), sending.result(), starting.wait()]
    assert [each["outcome"] for each in ends] == ["finished"] * 4
    assert [each["final_message"].strip() for each in ends[:3]] == ["slept well", "queued", "once"]
    assert prompted.texts("user").count("run: echo once") == 1
    assert working.events()[-1]["recorded_at_ms"] / 1000 > time.time() + NIGHT - 600
    for session in (working, prompted, starting):
        assert not session.get()["has_error"]
    assert "#warn" not in laptop.log
    assert "Traceback" not in laptop.log
