"""A stand-in for the daemon's socket, for answers that a real daemon does not give."""

import json
import socket
import threading
from contextlib import contextmanager, suppress

from mjolnir.system.unix_socket import socket_address


def answer(body=b"{}", status=200, version="1"):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    header = f"Mj-Api-Version: {version}\r\n" if version else ""
    return f"HTTP/1.1 {status} X\r\n{header}Content-Length: {len(body)}\r\n\r\n".encode() + body


def chunked(*chunks, whole=True):
    head = b"HTTP/1.1 200 OK\r\nMj-Api-Version: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
    body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    return head + body + (b"0\r\n\r\n" if whole else b"")


@contextmanager
def canned_server(path, *answers):
    """Gives each connection the next answer, and then the last one again.

    Yields the requests so far, each as its method and target, and its JSON body.
    """
    requests, done = [], threading.Event()

    def serve():
        while True:
            connection, _ = listener.accept()
            with connection, connection.makefile("rb") as stream, suppress(ConnectionError):
                if done.is_set():
                    return
                requests.append(_read_request(stream))
                connection.sendall(answers[min(len(requests), len(answers)) - 1])

    with socket_address(str(path)) as address, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield requests
        finally:
            done.set()
            with socket.socket(socket.AF_UNIX) as last:
                last.connect(address)
            thread.join()


def _read_request(stream):
    line = stream.readline().decode().rpartition(" ")[0]
    headers = dict(each.decode().strip().split(": ") for each in iter(stream.readline, b"\r\n"))
    return line, json.loads(stream.read(int(headers["Content-Length"])) or b"null")
