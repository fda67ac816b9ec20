"""MJ_TEST_WITHOUT_LINUX=1, with which the daemon and workers take the ways meant for macOS."""

import os

import pytest

from mjolnir.system.platform import IS_LINUX

# For the environment of whatever a test starts.
SWITCH = {name: os.environ[name] for name in ["MJ_TEST_WITHOUT_LINUX"] if name in os.environ}

linux_only = pytest.mark.skipif(not IS_LINUX, reason="needs what only Linux has")
