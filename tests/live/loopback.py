"""The base classes of the mocks: an HTTP server on a free loopback port, and its request handler."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """Serves from a background thread for the duration of a `with` block."""

    def __init__(self, handler_class):
        super().__init__(("127.0.0.1", 0), handler_class)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class LoopbackHandler(BaseHTTPRequestHandler):
    """A subclass defines `answer_request`."""

    def do_GET(self):
        self.answer_request()

    def do_POST(self):
        self.answer_request()

    def send_body(self, status, content_type, text):
        content = text.encode()
        with contextlib.suppress(ConnectionError):  # A client disconnects when it interrupts a turn or a long poll.
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
