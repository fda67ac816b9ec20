"""Outside programs that are too old."""

import json

import pytest

from mjolnir.model.versions import version_problem
from tests.support.daemon import Daemon


@pytest.mark.parametrize(
    ("program", "old", "new"),
    [
        ("git", "git version 2.9.5", "git version 2.39.5 (Apple Git-154)"),
        ("ssh", "OpenSSH_7.4p1, OpenSSL 1.0.2k", "OpenSSH_10.0p2, LibreSSL 3.3.6"),
        ("docker", "Docker version 19.03.8, build afacb8b", "podman version 4.3.1"),
        ("bwrap", "bubblewrap 0.3.3", "bubblewrap 0.11.0"),
        ("kubectl", "  gitVersion: v1.17.0\n  goVersion: go1.21", "  gitVersion: v1.31.2"),
        ("gh", "gh version 2.4.0+dfsg1 (2022-03-23)", "gh version DEV"),
    ],
)
def test_versions_are_compared_as_numbers(program, old, new):
    assert "or later is needed" in version_problem(program, old)
    assert version_problem(program, new) is None


def test_apples_container_before_1_0_is_refused_by_name(tmp_path, project):
    daemon = Daemon(tmp_path / "daemon", '[targets.mac]\nkind = "apple-container"\n')
    for name, said in ("container", "container CLI version 0.12.3"), ("gh", "gh version 2.4.0"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {said}\n")
        (tmp_path / name).chmod(0o755)
    daemon.env["PATH"] = f"{tmp_path}:{daemon.env['PATH']}"
    with daemon:
        checks = {each["id"]: each for each in json.loads(daemon.mj("doctor", "--json").stdout)}
        asked = {"project_directory": str(project), "profile_id": "scripted", "target_id": "mac"}
        assert daemon.request("POST", "/sessions", asked).status == 409
    wanted = "container is version 0.12.3, and 1.0 or later is needed"
    assert checks["target mac"]["detail"] == wanted
    assert checks["gh"]["detail"] == "gh is version 2.4.0, and 2.17 or later is needed"
