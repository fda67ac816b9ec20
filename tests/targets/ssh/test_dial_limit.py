import pytest
from twisted.internet.task import Clock

from mjolnir.model.errors import Unavailable
from mjolnir.targets.ssh.dial_limit import DialLimit
from tests.support.memory import result_of


def test_a_clock_that_is_set_back_keeps_no_host_shut():
    async def dial():
        return "connected"

    clock = Clock()
    clock.advance(100_000)
    limit = DialLimit(clock, "host", 4)
    limit.failed(Unavailable("refused"))
    with pytest.raises(Unavailable, match="refused"):
        result_of(limit.attempt(dial))
    clock.rightNow -= 3600
    assert result_of(limit.attempt(dial)) == "connected"
