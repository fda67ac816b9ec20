"""The errors of a call to the daemon. Each message is a sentence for a person."""


class ClientError(Exception):
    pass


class Disconnected(ClientError):
    """No whole answer came. The daemon may or may not have acted on the request."""


class NotRunning(Disconnected):
    """Nothing listens on the socket, so nothing was sent."""


class Incompatible(ClientError):
    """What answered does not speak our version of the API."""


class OperationFailed(ClientError):
    """The daemon accepted a lifecycle operation, which then did not work."""


class Refused(ClientError):
    """The daemon answered with an error."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
