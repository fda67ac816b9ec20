import os
import subprocess

import pytest

from mjolnir.worker.system.processes import from_proc, from_ps


@pytest.mark.parametrize("table", [from_proc, from_ps])
def test_each_table_gives_parent_and_mark_and_leaves_out_zombies(table):
    if table is from_ps and not os.path.exists("/bin/ps"):
        pytest.skip("ps is not installed")
    environment = {"A": "b c", "MJ_WORKER_MARK": "abc", "NOT_MJ_WORKER_MARK": "no"}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(["cat"], stdin=pipe, stdout=pipe, bufsize=0, env=environment) as marked,
        subprocess.Popen(["true"]) as zombie,
    ):
        marked.stdin.write(b"running\n")
        marked.stdout.readline()
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        first, second = ({process.pid: process for process in table()} for _ in range(2))
    assert (first[marked.pid].parent, first[marked.pid].mark) == (os.getpid(), b"abc")
    assert first[marked.pid].started == second[marked.pid].started
    assert zombie.pid not in first
