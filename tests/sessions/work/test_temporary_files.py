import errno
import os

import pytest
from twisted.internet.defer import maybeDeferred

from mjolnir.model.errors import Failed
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from tests.support.memory import result_of

FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("error", "raised"), [(FULL, Failed), (TimeoutError(), TimeoutError)])
def test_a_file_that_its_caller_cannot_write_is_an_expected_failure(tmp_path, error, raised):
    async def collect():
        async with TemporaryFiles(str(tmp_path), maybeDeferred).collecting():
            raise error

    with pytest.raises(raised):
        result_of(collect())
