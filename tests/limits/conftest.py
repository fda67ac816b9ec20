import resource
import sys

import psutil
import pytest

MORE_MEMORY = 2**30


@pytest.fixture(autouse=True)
def _capped_memory():
    """For this process and those that it starts. Only Linux counts all memory against the cap."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and before[0] == resource.RLIM_INFINITY:
        cap = psutil.Process().memory_info().data + MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_DATA, (cap, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)
