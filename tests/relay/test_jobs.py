import sys

import pytest
from twisted.internet.defer import CancelledError, Deferred, succeed

from mjolnir.relay.jobs import run_job
from tests.support.real_reactor import on_a_reactor

# It reads nothing until the file in its argument exists, and then all that there is.
LATE_READER = """
import os, sys, time
print('mjolnir-worker-job 1\\n{"progress": "Busy"}', flush=True)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
sys.stdin.buffer.read()
"""


@on_a_reactor
async def test_a_job_that_is_behind_with_its_input_still_ends_when_it_is_cancelled(
    reactor, tmp_path
):
    async def spawn(name, process):
        argv = [sys.executable, "-I", "-S", "-c", LATE_READER, str(tmp_path / "go")]
        reactor.spawnProcess(process, argv[0], argv)

    busy = Deferred()
    job = Deferred.fromCoroutine(
        run_job(
            spawn,
            "capture",
            {},
            source=lambda: succeed(bytes(2**20)),
            progress=lambda text: reactor.callLater(0, busy.callback, text),
        )
    )
    await busy
    job.cancel()
    (tmp_path / "go").touch()
    with pytest.raises(CancelledError):
        await job
