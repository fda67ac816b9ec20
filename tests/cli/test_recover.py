import json
from pathlib import Path

import pytest

from tests.support.processes import processes_under
from tests.support.sessions import start_session


def lose_the_store(daemon):
    daemon.kill()
    for file in Path(daemon.locations.database).parent.glob("mjolnir.sqlite3*"):
        file.unlink()
    daemon.start()


@pytest.mark.slow
def test_workers_that_outlive_their_store_can_be_adopted_or_destroyed(own, project, tmp_path):
    kept = start_session(own, project, prompt="say: early", title="Kept")
    kept.post("/checkpoint")
    unwanted = start_session(own, project)
    turn = kept.prompt(f"until: {tmp_path / 'go'}")
    assert json.loads(own.mj("recover", "scan", "--json").stdout) == {"workers": []}
    lose_the_store(own)

    listed = own.mj("recover", "scan").stdout
    assert kept.id in listed
    assert "Kept" in listed
    assert own.mj("recover", "adopt", "--session", kept.id[:6]).stdout == f"{kept.id}\n"
    (tmp_path / "go").touch()
    assert kept.wait(turn)["final_message"] == "waiting done"
    assert kept.answer("recall").startswith("say: early")
    kept.suspend()
    kept.resume()

    destroy = ("recover", "destroy", "--session", unwanted.id, "--confirm")
    assert own.mj(*destroy, kept.id).returncode == 2
    assert own.mj(*destroy, unwanted.id).returncode == 0
    assert list(own.data_dir.glob(f"*/{unwanted.id}")) == []
    assert processes_under(own.data_dir / "checkouts" / unwanted.id) == []
    assert own.request("POST", f"/recover/{kept.id}/destroy", {"confirm": kept.id}).status == 404
    assert (
        json.loads(own.mj("recover", "scan", "--all-instances", "--json").stdout)["workers"] == []
    )
