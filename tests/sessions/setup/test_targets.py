"""A checkout is made ready in the same way on each kind of target."""

import json

import pytest

from tests.sessions.setup.test_commands import launch, trust
from tests.support.daemon import wait_until
from tests.support.images import IMAGE, NEWER_IMAGE
from tests.support.repositories import commit, write
from tests.support.running_targets import fleet_of

# It says whether it found its download in the cache.
INSTALL = "c=~/.cache/pip; mkdir -p $c; cat $c/wheel > built || echo sound > $c/wheel"


@pytest.mark.slow
def test_worktreeinclude_and_commands_reach_an_ssh_host_and_are_read_from_one(tmp_path, project):
    commands = 'setup = "cp .env built"\nrun.show = "cat built"'
    commit(project, {".mjolnir.toml": commands, ".worktreeinclude": ".env", ".gitignore": ".env"})
    write(project, {".env": "KEY=1\n"})
    with fleet_of(tmp_path, "openssh") as fleet:
        daemon = fleet.daemon
        trust(daemon, project)
        sent, _ = launch(daemon, project, target_id="openssh", project_is_local=True)
        assert sent.answer("run: cat built") == "KEY=1\n"
        options = ("--profile", "scripted", "--target", "openssh")
        assert "KEY=1" in daemon.mj("run", *options, "run: cat built", cwd=project).stdout

        # The same path on another machine is another repository.
        there, notice = launch(daemon, project, target_id="openssh")
        assert f"`mj trust --target openssh {project}`" in notice
        assert daemon.mj("trust", "--target", "openssh", project, "--yes").returncode == 0
        there.post("/setup")
        there.wait()
        there.post("/run", name="show")
        wait_until(lambda: "KEY=1" in there.get("/run/output?name=show")["output"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sandbox", pytest.param("ssh-podman", marks=pytest.mark.slow)])
def test_confined_sessions_share_downloads_that_none_can_poison(tmp_path, project, kind):
    commit(project, {".mjolnir.toml": f"setup = {json.dumps(INSTALL)}"})
    where = {"target_id": kind, "project_is_local": True}
    with fleet_of(tmp_path, kind) as fleet:
        daemon = fleet.daemon
        trust(daemon, project)
        launch(daemon, project, branch="main", **where)
        first, _ = launch(daemon, project, **where)
        assert (
            first.answer("run: cat built; echo poison > ~/.cache/pip/wheel; echo cold") == "cold\n"
        )
        first.post("/setup")
        first.wait()
        second, _ = launch(daemon, project, **where)
        assert second.answer("run: cat built") == "sound\n"


@pytest.mark.slow
def test_a_container_is_made_from_a_trusted_devcontainer(tmp_path, project):
    def describe(**keys):
        write(project, {".devcontainer/devcontainer.json": f"// Ours\r\n{json.dumps(keys)}"})

    dockerfile = f"FROM {IMAGE}\nARG FLAVOUR\nENV EDITION=$FLAVOUR\nCOPY . /given/\n"
    commit(project, {".devcontainer/Dockerfile": dockerfile, ".gitignore": "secret"})
    write(project, {".devcontainer/secret": "", ".mjolnir.toml": 'setup = "echo then >> made"'})
    describe(image=NEWER_IMAGE, postCreateCommand="echo first > made", features={})
    with fleet_of(tmp_path, "podman") as fleet:
        daemon = fleet.daemon
        trust(daemon, project)
        session, notice = launch(daemon, project, target_id="podman")
        assert "ignores these keys of .devcontainer/devcontainer.json: features." in notice
        assert session.answer("run: echo $EDITION; cat made") == "2\nfirst\nthen\n"

        describe(build={"dockerfile": "Dockerfile", "args": {"FLAVOUR": "built"}})
        session, notice = launch(daemon, project, target_id="podman")
        assert "`mj trust`" in notice
        assert session.answer("run: echo $EDITION; cat made") == "\nthen\n"

        trust(daemon, project)
        session.suspend()
        session.resume()
        listed = "built\nDockerfile\ndevcontainer.json\n"
        assert session.answer("run: echo $EDITION; ls /given") == listed
