"""Keep what this version writes to disk, for tests/formats to open in every later version.

    python -m scripts.keep_formats tests/formats/NAME.zip

Beside the files, `expected.json` holds what this version itself read from them.
"""

import json
import shutil
import sys
import zipfile
from pathlib import Path

from tests.support import consent
from tests.support.daemon import Daemon
from tests.support.formats import ROOT, checkout_reading, daemon_reading
from tests.support.hub import Hub, HubPeer
from tests.support.jobs import shared_archive
from tests.support.repositories import make_repository
from tests.support.sessions import MESSY_WORK, start_session
from tests.support.workers import Worker

_KEPT = (
    "daemon/data/mjolnir.sqlite3",
    "daemon/data/permissions.json",
    "daemon/data/sessions/**/*",
    "daemon/data/projects/**/*",
    "hub/**/hub.sqlite3",
    "target/worker/journal",
    "target/worker/home/**/*",
)


def run_daemon() -> dict:
    with Daemon(ROOT / "daemon") as daemon:
        consent.answer(daemon, "codex", "transcripts")
        consent.answer(daemon, "pi", "transcripts", grant=False)
        session = start_session(daemon, make_repository(ROOT / "project"), title="Kept 한🙂")
        session.answer(MESSY_WORK)
        session.turn("stop: max_tokens")
        said = session.prompt("say: once", command_id="once")
        session.wait(said)
        expected = {"session": session.id, "once": said, "checkout": checkout_reading(session)}
        session.suspend()
        expected["daemon"] = daemon_reading(session)
        daemon.stop()
    return expected


def run_hub() -> dict:
    with Hub(ROOT / "hub", "--auth") as hub:
        token = hub.issue("team")["token"]
        with HubPeer(hub, token, daemon_id="laptop", daemon_key="its key"):
            listed = hub.operate("GET", "/tokens")
        hub.stop()
    return {"hub": {"token": token, "listed": listed}}


def run_worker() -> dict:
    """It leaves a snapshot, a finished turn, a running one, and a queued prompt."""
    worker = Worker(shared_archive(), ROOT / "target")
    try:
        link = worker.run()
        trimmed = link.ending(link.prompt("say: trimmed", "trimmed"))["n"]
        link.request("trim", through=trimmed)
        link.turn("run: echo tool")
        link.prompt("hang", "cut")
        link.wait_for("text", text="working")
        link.submit("prompt", "queued", text="recall", queue=True)
        link.catch_up()
        worker.kill()
    finally:
        worker.clean_up()
    return {"journal": {"after": trimmed, "records": link.records[trimmed:]}}


def main(output: Path) -> None:
    ROOT.mkdir()
    try:
        expected = run_daemon() | run_hub() | run_worker()
        with zipfile.ZipFile(output, "x", zipfile.ZIP_DEFLATED) as kept:
            for path in sorted(path for pattern in _KEPT for path in ROOT.glob(pattern)):
                kept.write(path, path.relative_to(ROOT))
            kept.writestr("expected.json", json.dumps(expected, indent=1))
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
