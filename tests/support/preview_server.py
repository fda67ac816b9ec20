"""A session's web server, run as `python3 -c SOURCE HOST`. It listens on $PORT."""

import json
import os
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 Go\r\nUpgrade: echo\r\nConnection: Upgrade\r\n\r\nhi")
            while data := self.rfile.read1(2**16):
                self.wfile.write(data)
        elif self.path == "/endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                self.wfile.write(bytes(2**20))
        elif self.path == "/cut":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
            self.close_connection = True
        else:
            self.answer(json.dumps({"path": self.path, **self.headers}).encode())

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])))

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", f"http://localhost:{os.environ['PORT']}/next")
        self.send_header("Set-Cookie", "theme=dark")
        self.send_header("Set-Cookie", "hel_viewer_session=mine")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer.address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
    ThreadingHTTPServer((sys.argv[1], int(os.environ["PORT"])), Handler).serve_forever()
