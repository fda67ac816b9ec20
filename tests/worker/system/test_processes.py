import os
import subprocess
import sys

import psutil
import pytest

from mjolnir.worker.system.processes import ProcessFamily, from_proc, from_ps
from tests.support.without_linux import linux_only
from tests.support.workers import is_running, wait_until


@pytest.mark.parametrize("table", [pytest.param(from_proc, marks=linux_only), from_ps])
def test_each_table_gives_parent_and_mark_and_leaves_out_zombies(table):
    if table is from_ps and not os.path.exists("/bin/ps"):
        pytest.skip("ps is not installed")
    environment = {"A": "b c", "MJ_WORKER_MARK": "abc", "NOT_MJ_WORKER_MARK": "no"}
    pipe = subprocess.PIPE
    echo = [sys.executable, "-I", "-S", "-uc", "print(input()); open(0).read()"]
    with (
        subprocess.Popen(echo, stdin=pipe, stdout=pipe, bufsize=0, env=environment) as marked,
        subprocess.Popen(["true"]) as zombie,
    ):
        marked.stdin.write(b"running\n")
        marked.stdout.readline()
        wait_until(lambda: not is_running(zombie.pid))
        first, second = ({process.pid: process for process in table()} for _ in range(2))
    assert (first[marked.pid].parent, first[marked.pid].mark) == (os.getpid(), b"abc")
    assert first[marked.pid].started == second[marked.pid].started
    assert zombie.pid not in first


def test_ps_gives_an_orphan_the_leader_of_its_group_as_its_parent():
    script = "exec 3<&0; (cat <&3 & echo $!); echo orphaned; read -r line"
    pipe = subprocess.PIPE
    with subprocess.Popen(["sh", "-c", script], stdin=pipe, stdout=pipe, process_group=0) as leader:
        orphan = int(leader.stdout.readline())
        leader.stdout.readline()
        if psutil.Process(orphan).ppid() != 1:
            pytest.skip("something other than init adopts orphans here")
        assert {each.pid: each.parent for each in from_ps()}[orphan] == leader.pid


def test_a_child_whose_environment_is_hidden_is_known_by_the_mark_that_it_was_given():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={}) as hidden:
        assert ProcessFamily("script").living() == set()
        assert ProcessFamily("script", given={hidden.pid: "script"}).living() == {hidden.pid}
