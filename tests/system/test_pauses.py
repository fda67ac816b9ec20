import pytest

from mjolnir.system.pauses import time_left


@pytest.mark.parametrize(("now", "left"), [(100, 60), (159, 1), (160, 0), (500, 0), (99, 0)])
def test_a_pause_ends_in_time_or_when_the_clock_is_set_back(now, left):
    assert time_left(160, now, longest=60) == left
