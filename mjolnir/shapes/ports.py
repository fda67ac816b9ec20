"""A session's ports, and its terminal."""

from attrs import frozen


@frozen
class PortView:
    """Whoever has either URL can open it. `url` works from other devices if the viewer does."""

    port: int
    url: str
    local_url: str
    program: str


@frozen
class PortList:
    ports: tuple[PortView, ...]


@frozen
class TerminalSize:
    rows: int = 24
    columns: int = 80
