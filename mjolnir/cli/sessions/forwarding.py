"""Passing each connection to a local port on to a session's."""

import socket
import threading
from contextlib import closing, suppress
from typing import NoReturn

from mjolnir.cli.display.output import warn
from mjolnir.client.api import Client
from mjolnir.client.errors import ClientError
from mjolnir.client.websocket import PIECE_BYTES


def forward(client: Client, listener: socket.socket, path: str) -> NoReturn:
    while True:
        connection, _ = listener.accept()
        threading.Thread(target=_serve, args=(client, connection, path), daemon=True).start()


def _serve(client: Client, connection: socket.socket, path: str) -> None:
    try:
        with connection, closing(client.websocket(path)) as stream, suppress(OSError):

            def pass_on() -> None:
                data = connection.recv(PIECE_BYTES)
                stream.send(data or "end")
                if not data:
                    stream.sources.clear()

            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stream.sources[connection.fileno()] = pass_on
            stream.follow(connection.sendall)
    except ClientError as error:
        warn(f"A connection failed: {error}")
