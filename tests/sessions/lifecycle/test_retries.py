"""Which failures of an undoing are tried again."""

import pytest

from mjolnir.model.errors import Failed, JobDied
from mjolnir.sessions.lifecycle.retries import despite_kills
from tests.support.memory import result_of


def attempts(*errors):
    left = list(errors)

    async def attempt():
        if left:
            raise left.pop(0)("it failed")
        return "done"

    return result_of(despite_kills(attempt))


def test_a_killed_job_is_run_again():
    assert attempts(JobDied, JobDied, JobDied) == "done"


@pytest.mark.parametrize("errors", [[Failed], [JobDied] * 4])
def test_another_failure_or_a_job_that_always_dies_is_reported(errors):
    with pytest.raises(errors[0]):
        attempts(*errors)
