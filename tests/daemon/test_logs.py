import os
import signal
from contextlib import closing, suppress
from pathlib import Path

from mjolnir.daemon.logs import FILE_BYTES, OLD_FILES
from tests.support.daemon import Daemon, wait_until


def text_of(path):
    with suppress(FileNotFoundError):
        return path.read_text()
    return ""


def test_the_log_is_rotated_when_full_or_asked_and_only_so_many_are_kept(tmp_path):
    with closing(Daemon(tmp_path)) as daemon:
        log = Path(daemon.locations.log_file)
        log.parent.mkdir()
        log.write_bytes(b"." * FILE_BYTES)
        for number in range(1, 20):
            Path(f"{log}.{number}").write_text(f"old {number}")
        assert daemon.mj("daemon", "start").returncode == 0
        assert "starting up" in log.read_text()
        assert Path(f"{log}.1").stat().st_size == FILE_BYTES
        assert len(list(log.parent.glob("daemon.log.*"))) == OLD_FILES
        os.kill(daemon.wait_ready().pid, signal.SIGUSR1)
        wait_until(lambda: "starting up" in text_of(Path(f"{log}.1")))
        assert Path(f"{log}.{OLD_FILES}").read_text() == f"old {OLD_FILES - 2}"
