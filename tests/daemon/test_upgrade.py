"""The package is replaced under a running daemon as pip does it: it is gone for a while."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import mjolnir
from tests.support.daemon import Daemon
from tests.support.sessions import start_session

NEXT_VERSION = "999.0"


def make_next_version(package):
    with (package / "__init__.py").open("a") as file:
        file.write(f"__version__ = {NEXT_VERSION!r}\n")
    (package / "store/migrations/9999_next.sql").write_text("CREATE TABLE next (id);")


@pytest.mark.slow
def test_upgrading_during_a_turn_loses_nothing(tmp_path, project):
    installed, aside = tmp_path / "site" / "mjolnir", tmp_path / "aside"
    shutil.copytree(Path(mjolnir.__file__).parent, installed)
    result = {"stopReason": "end_turn", "usage": {"inputTokens": 50, "outputTokens": 7}}
    ending = f"reply: {json.dumps({'result': result})}"

    def step(name):
        steps = [f"run: echo {name} >> ran.txt", f"until: {tmp_path / name}"]
        return f"steps: {json.dumps([*steps, ending])}"

    with closing(Daemon(tmp_path / "user")) as daemon:
        daemon.env["PYTHONPATH"] = str(installed.parent)
        daemon.start()
        # The worst moment: none of its files is there, and the daemon has not yet needed any.
        installed.rename(aside)
        session = start_session(daemon, project)
        turns = [session.prompt(step(name), queue=True) for name in ("one", "two", "three")]
        (tmp_path / "one").touch()
        assert session.wait(turns[0])["outcome"] == "finished"
        session.until(chat_phase="running")
        # Prices are imported at first use. This may fail, and must not go on failing.
        daemon.request("GET", "/cost")

        make_next_version(aside)
        aside.rename(installed)
        assert session.get("/diff?json=true")["diff"].count("+one") == 1
        assert daemon.call("GET", "/cost")["total"]["input_tokens"] == 50
        assert "restart" in daemon.mj("daemon", "status").stderr
        daemon.stop()
        assert daemon.start().call("GET", "/daemon")["version"] == NEXT_VERSION

        for name in ("two", "three"):
            (tmp_path / name).touch()
        assert [session.wait(turn)["outcome"] for turn in turns] == ["finished"] * 3
        session.suspend()
        session.resume()
        assert (session.directory / "ran.txt").read_text().split() == ["one", "two", "three"]
        assert daemon.call("GET", "/cost")["total"]["input_tokens"] == 150
