"""Memory while a 1 GB untracked file goes through suspend and resume."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

from benchmarks.harness import Figure
from tests.support.processes import processes_under

BYTES = 10**9
HASH = "run: sha256sum large.bin"
SAMPLE_SECONDS = 0.05


def run(bench):
    session, daemon = bench.session(), psutil.Process(bench.daemon.pid)
    session.post("/checkpoint")
    worker = session.worker
    before = {"daemon": peak_bytes(daemon), "worker": peak_bytes(worker)}
    session.answer(f"run: head -c {BYTES} /dev/urandom > large.bin")
    digest, began = session.answer(HASH), time.perf_counter()

    with watching(bench.daemon.data_dir) as peaks:
        session.post("/suspend", acknowledge_unpublished_work=True)
        assert session.wait(timeout_secs=80)["outcome"] == "stopped"
        session.resume()
    seconds = time.perf_counter() - began
    assert session.answer(HASH) == digest

    yield Figure("the daemon's growth", (peak_bytes(daemon) - before["daemon"]) / 1e6, "MB", 50)
    yield Figure("the worker's growth", (peaks.pop("serve") - before["worker"]) / 1e6, "MB", 50)
    yield Figure("the largest job, all of it", max(peaks.values()) / 1e6, "MB", 50)
    yield Figure("suspend and resume", seconds, "s")


def peak_bytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next((int(line.split()[1]) * 1024 for line in status if "VmHWM" in line), 0)


@contextmanager
def watching(data_dir):
    """The peak memory of the worker and of the jobs, by the last word of its command."""
    peaks, over = {}, threading.Event()

    def watch():
        while not over.wait(SAMPLE_SECONDS):
            for process in processes_under(data_dir / "programs"):
                with suppress(OSError):
                    name = process.info["cmdline"][-1]
                    peaks[name] = max(peaks.get(name, 0), peak_bytes(process))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        over.set()
        watcher.join()
