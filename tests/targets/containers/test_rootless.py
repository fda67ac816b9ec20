"""What needs a user who is not root. `scripts/as-ordinary-user` makes one."""

import os

import pytest

from tests.support.repositories import git
from tests.support.running_targets import fleet_of
from tests.support.sessions import create_session

pytestmark = pytest.mark.skipif(os.geteuid() == 0, reason="run it with scripts/as-ordinary-user")

# As a package manager would, it gives a directory to another of the container's users.
WORK = (
    "run: mkdir -p made/private && cd made && echo work > private/file && chmod 700 private"
    """ && python3 -c "import os; os.chown('private', 7, 7); os.chown('private/file', 7, 7)" """
)


def run_and_apply(daemon, project, target, prompt):
    """Gives what `mj run` said beside the reply."""
    options = ("--profile", "scripted", "--target", target)
    ran = daemon.mj("run", *options, prompt, cwd=project, timeout=180)
    assert ran.returncode == 0, ran.stderr
    applied = daemon.mj("apply", cwd=project, timeout=180)
    assert applied.returncode == 0, applied.stderr
    return ran.stderr


def owners(directory):
    return {path.lstat().st_uid for path in directory.rglob("*")}


@pytest.mark.parametrize("kind", ["local", "sandbox"])
def test_mj_run_needs_no_root(tmp_path, project, kind):
    with fleet_of(tmp_path, kind) as fleet:
        run_and_apply(fleet.daemon, project, kind, "run: echo work > made")
        assert (project / "made").read_text() == "work\n"


def test_work_from_rootless_podman_is_the_users_own_and_nothing_is_left(tmp_path, project):
    with fleet_of(tmp_path, "podman") as fleet:
        daemon, station = fleet.daemon, fleet.stations["podman"]
        said = run_and_apply(daemon, project, "podman", WORK)
        assert (project / "made/private/file").read_text() == "work\n"
        assert git(project, "status", "--short") == "?? made/"
        assert owners(project) == owners(daemon.data_dir) == {os.getuid()}
        controllers = station.engine("info", "--format", "{{.Host.CgroupControllers}}")
        is_limited = "cpu" in controllers.strip("[]").split() and "memory" in controllers
        assert ("will not be limited" in said) != is_limited, said

        session = create_session(daemon, project, target_id="podman")
        session.answer(WORK)
        session.suspend()
        assert station.remains(session.id) == []
        session.resume()
        assert session.answer("run: cat made/private/file").strip() == "work"
        session.destroy()
        assert station.remains(session.id) == []
