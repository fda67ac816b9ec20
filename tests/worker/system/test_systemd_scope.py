"""Asking for a worker's scope, of a stand-in for busctl."""

import pytest

from mjolnir.worker.system.systemd_scope import move_to_scope

SERVICE = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/mjolnir.service"
LOGIN = "0::/user.slice/user-1000.slice/session-3.scope"
ASKED = "mjolnir-worker-7.scope fail {} PIDs au 1 7 CollectMode s inactive-or-failed {}0"
NEW, OLD = ASKED.format(3, "OOMPolicy s continue "), ASKED.format(2, "")


@pytest.mark.parametrize(
    ("group", "status", "asked"), [(SERVICE, 0, [NEW]), (SERVICE, 1, [NEW, OLD]), (LOGIN, 0, [])]
)
def test_a_worker_gets_a_scope_in_the_users_manager(tmp_path, monkeypatch, group, status, asked):
    (tmp_path / "busctl").write_text(f'#!/bin/sh\nshift 9; echo "$@"; exit {status}\n')
    (tmp_path / "busctl").chmod(0o755)
    (tmp_path / "cgroup").write_text(group)
    monkeypatch.setenv("PATH", str(tmp_path))
    with (tmp_path / "log").open("wb") as log:
        move_to_scope(7, log, tmp_path / "cgroup")
    assert (tmp_path / "log").read_text().splitlines() == asked
