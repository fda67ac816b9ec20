"""An HTTP server on loopback that keeps the headers of each request, and answers with its path."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.headers)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body or self.path.encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def echo_server(host, tls=None):
    with ThreadingHTTPServer((host, 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.address = [], f"{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
