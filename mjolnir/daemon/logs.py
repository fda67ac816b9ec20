"""twistd's `--logfile`, with a bound. Left to itself, twistd keeps every file that it rotates."""

# mypy: allow-untyped-calls

import signal
from typing import Any

from twisted.application.service import MultiService
from twisted.logger import ILogObserver, textFileLogObserver
from twisted.python.logfile import LogFile

FILE_BYTES = 5_000_000
OLD_FILES = 5


class LoggingTo(MultiService):
    """The top of the service tree, which gives twistd's application its observer."""

    def __init__(self, reactor: Any, path: str) -> None:
        super().__init__()
        self._reactor = reactor
        self._file = LogFile.fromFullPath(path, FILE_BYTES, maxRotatedFiles=OLD_FILES)

    def setServiceParent(self, parent: Any) -> None:
        super().setServiceParent(parent)
        parent.setComponent(ILogObserver, textFileLogObserver(self._file))
        # As twistd does for a file of its own.
        signal.signal(signal.SIGUSR1, lambda *_: self._reactor.callFromThread(self._file.rotate))
