import os

import pytest

from tests.support.daemon import wait_until
from tests.support.images import IMAGE
from tests.support.running_targets import fleet_of
from tests.support.sessions import create_session, creation, start_session

GIB = 2**30


@pytest.fixture
def fleet(tmp_path):
    with fleet_of(tmp_path, "podman") as fleet:
        fleet.engine = fleet.stations["podman"].engine
        yield fleet


@pytest.mark.slow
def test_a_size_is_checked_applied_remembered_and_kept(fleet, project, tmp_path):
    daemon = fleet.daemon
    for fields in (
        {"target_id": "localhost", "cpus": 2},
        {"target_id": "localhost", "additional_mounts": [{"source": "/a", "destination": "/a"}]},
        {"target_id": "podman", "cpus": 100_000},
        {"target_id": "podman", "memory_bytes": 2**20},
    ):
        assert (
            daemon.request("POST", "/sessions", creation(daemon, project, **fields)).status == 400
        )
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a").write_text("from the host")
    sized = {"memory_bytes": 4 * GIB, "cpus": os.cpu_count(), "remember_container_size": True}
    mounts = [{"source": str(tmp_path / "notes"), "destination": "/notes"}]
    first = start_session(daemon, project, target_id="podman", additional_mounts=mounts, **sized)
    assert first.answer("run: cat /notes/a; echo x > /notes/a").startswith("from the host")
    assert (tmp_path / "notes" / "a").read_text() == "from the host"
    assert first.answer("permit") == "allow"
    assert first.request("POST", "/move", {"target_id": "localhost"}).status == 400

    second = daemon.call("POST", "/sessions", creation(daemon, project, target_id="podman"))
    assert "CPU" in second["notice"]
    assert daemon.call("POST", f"/sessions/{second['session_id']}/wait")["outcome"] == "finished"
    limits = fleet.engine(
        "inspect", "--format", "{{.HostConfig.Memory}}", *fleet.engine.containers()
    )
    assert limits.split() == [str(4 * GIB)] * 2
    [host] = daemon.call("GET", "/options")["hosts"]
    assert (host["id"], host["has_error"]) == ("local", False)


@pytest.mark.slow
def test_a_clone_or_a_container_that_fails_leaves_nothing_of_the_other(fleet, project):
    missing = [{"source": str(project / "missing"), "destination": "/notes"}]
    for fields, cause in [
        ({"branch": "no-such-branch"}, "no-such-branch"),
        ({"additional_mounts": missing}, f"{project}/missing"),
    ]:
        ended = create_session(fleet.daemon, project, target_id="podman", **fields).wait()
        assert (ended["outcome"], cause in ended["message"]) == ("error", True), ended
        assert fleet.engine.containers() + fleet.engine.volumes() == []
    assert "Unhandled" not in fleet.daemon.log


@pytest.mark.slow
def test_an_upgrade_waits_for_the_turn_across_a_restart_and_keeps_the_work(fleet, project):
    daemon, engine, path = fleet.daemon, fleet.engine, "/container-upgrade"
    session = start_session(daemon, project, target_id="podman", prompt="run: >kept; >/lost")
    engine("commit", "--change", "ENV NEWER=yes", *engine.containers(), "localhost/newer:2")
    session.answer("run: >/lost-too")
    config = daemon.config_dir / "config.toml"
    config.write_text(config.read_text().replace(IMAGE, "localhost/newer:2"))
    preview = session.get(path)
    assert (preview["current_image"], preview["target_image"]) == (IMAGE, "localhost/newer:2")
    body = {"selection": preview, "acknowledge_writable_layer_loss": True}
    for wrong, status in [({"session_id": "0" * 32}, 400), ({"current_image_id": "x"}, 409)]:
        assert (
            session.request("POST", path, {**body, "selection": preview | wrong}).status == status
        )
    assert session.request("POST", path, {"selection": preview}).status == 400

    turn = session.prompt("hang")
    assert session.request("POST", path, body).status == 202
    assert daemon.mj("upgrade-container", "--session", session.id, "--cancel").returncode == 0
    assert session.request("DELETE", path).status == 409
    flag = "--acknowledge-writable-layer-loss"
    assert daemon.mj("upgrade-container", "--session", session.id, flag).returncode == 0
    daemon.kill()
    daemon.start()
    assert "upgrade" in session.wait(turn, timeout_secs=2)["session"]["progress"]
    session.post("/interrupt-turn")
    wait_until(lambda: "progress" not in session.get(), "the upgrade")
    assert session.answer("run: ls kept; test -e /lost-too || echo $NEWER") == "kept\nyes\n"
    assert session.answer("recall").startswith("run: >kept")


@pytest.mark.slow
def test_a_lost_container_comes_back_from_its_checkpoint_and_says_what_was_lost(fleet, project):
    engine = fleet.engine
    session = start_session(fleet.daemon, project, target_id="podman", prompt="run: >saved")
    session.post("/checkpoint")
    cut, queued = session.prompt("run: >unsaved; sleep 600"), session.prompt("say: x", queue=True)
    fleet.daemon.stop()
    engine("rm", "--force", "--time=0", *engine.containers())
    engine("volume", "rm", *engine.volumes())
    fleet.daemon.start()
    assert session.wait(cut)["outcome"] == "error"
    assert session.wait(queued)["outcome"] == "cancelled"
    settled = session.wait()
    assert (settled["outcome"], "files were lost" in settled["message"]) == ("error", True)
    assert "run: >unsaved" in settled["lost_work"]
    assert [each["text"] for each in session.get("/unsent-prompts")["prompts"]] == ["say: x"]
    assert session.answer("run: ls").split() == ["README.md", "saved"]
    assert settled["lost_work"] in session.answer("recall")

    session.post("/checkpoint")
    assert session.request("PUT", "/files?path=uploaded", b"after the last turn").status == 200
    fleet.daemon.stop()
    engine("rm", "--force", "--time=0", *engine.containers())
    engine("volume", "rm", *engine.volumes())
    fleet.daemon.start()

    def losses():
        faults = [each for each in session.events() if each["type"] == "session_fault"]
        return [each for each in faults if "files were lost" in each["data"]["message"]]

    wait_until(lambda: len(losses()) == 2, "the second loss to be told")
    assert "uploaded or edited by hand" in session.wait()["lost_work"]
