"""What differs between Linux and macOS, for the daemon and the worker alike.

Code that has a way for each, such as /proc and `ps`, chooses by `IS_LINUX`. The other way works on
Linux too, so the tests can take it there.
"""

from __future__ import annotations

import errno
import fcntl
import os
import select
import sys
from contextlib import closing, suppress

IS_LINUX = sys.platform == "linux" and not os.environ.get("MJ_TEST_WITHOUT_LINUX")

# Twisted's choice for macOS is select(), which takes no descriptor above 1023.
TWISTD_OPTIONS = () if IS_LINUX else ("--reactor=poll",)


if sys.platform == "darwin":

    def sync_file(descriptor: int) -> None:
        """Here fsync() leaves the data in the drive's cache, which a power cut empties."""
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            # How SMB, WebDAV and others say that they lack it.
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
            os.fsync(descriptor)

    sync_content = sync_file

    def wait_for_hangup(descriptor: int) -> None:
        """Here poll() returns early, or never, if input comes before the hang-up."""
        flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
        with closing(select.kqueue()) as queue:
            queue.control([select.kevent(descriptor, select.KQ_FILTER_READ, flags)], 0)
            while not any(each.flags & select.KQ_EV_EOF for each in queue.control(None, 1)):
                pass

    def unlock(path: str, status: os.stat_result) -> None:
        """Clear the flags, such as the Finder's lock, that keep a file from being removed."""
        if status.st_flags:
            with suppress(PermissionError):
                os.lchflags(path, 0)

else:
    sync_file = os.fsync
    sync_content = os.fdatasync

    def wait_for_hangup(descriptor: int) -> None:
        """It reads nothing, and input that has yet to be read does not end it."""
        hangup = select.poll()
        hangup.register(descriptor, select.POLLHUP | select.POLLRDHUP)
        hangup.poll()

    def unlock(path: str, status: os.stat_result) -> None:
        """Only root can lock a file here."""
