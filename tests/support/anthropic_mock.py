"""A loopback Messages API that returns scripted structured answers."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUSAL = "refusal"
TIMEOUT = "timeout"


class AnthropicMock(ThreadingHTTPServer):
    """Each item of `answers` is a JSON object, an HTTP status, REFUSAL or TIMEOUT. The last one repeats."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = [REFUSAL]
        self.requests = []
        self.usage = {"input_tokens": 400, "output_tokens": 50}
        self.closed_event = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed_event.set()
        self.shutdown()
        self.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        if answer == TIMEOUT:
            server.closed_event.wait()
        elif isinstance(answer, int):
            self._send_json(answer, {"type": "error", "error": {"type": "api_error", "message": "scripted error"}})
        else:
            message = {
                "id": "msg_1",
                "type": "message",
                "role": "assistant",
                "model": server.requests[-1]["model"],
                "content": [{"type": "text", "text": json.dumps(answer)}],
                "stop_reason": "refusal" if answer == REFUSAL else "end_turn",
                "usage": server.usage,
            }
            self._send_json(200, message)

    def _send_json(self, status, body):
        content = json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
