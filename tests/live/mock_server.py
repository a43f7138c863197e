"""A loopback model server with scripted replies and a request log. Each wire format is a module in `apis/`."""

import importlib
import json
import pkgutil
import threading
import time
import uuid
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.live import apis
from tests.live.loopback import LoopbackHandler, LoopbackServer

TURN = "turn"
COMPACTION = "compaction"
AUXILIARY = "auxiliary"
"""A request outside the conversation, such as the generation of a title."""

BYTES_PER_TOKEN = 4
OUTPUT_TOKENS = 20
DEFAULT_TEXTS = {TURN: "OK.", COMPACTION: "<summary>Scripted summary.</summary>", AUXILIARY: '{"title": "Scripted"}'}


@dataclass(frozen=True)
class Reply:
    """One model response. After a reply with a tool call, the runtime requests another one."""

    text: str = ""
    shell_command: str | None = None
    tool_call: tuple[str, dict] | None = None
    """The name and the arguments of any other tool."""
    input_tokens: int | None = None
    """The reported size of the request. None means `Request.token_count`."""
    delay_seconds: float = 0
    error_status: int | None = None
    kind: str = TURN
    """The kind of request that consumes this reply."""


@dataclass(frozen=True)
class Request:
    path: str
    kind: str
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def token_count(self):
        return len(self.text.encode()) // BYTES_PER_TOKEN

    def count_occurrences(self, text):
        return self.text.count(json.dumps(text, ensure_ascii=False)[1:-1])

    def __contains__(self, text):
        return self.count_occurrences(text) > 0

    def __repr__(self):
        return f"<{self.kind} request to {self.path}, {self.token_count} tokens>"


def generate_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def encode_event_stream(events):
    """Return the content type and the body of a server-sent event stream. An event is named by its `type`."""
    return "text/event-stream", "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class MockServer(LoopbackServer):
    """Serves every module in `apis/`, each of which defines:

    - `classify_request(path, body)`: the kind of the request, or None if `path` is not an endpoint of that API.
    - `encode_response(request, reply)`: the content type and the body of the response.
    """

    def __init__(self):
        super().__init__(_RequestHandler)
        self.requests = []
        self.api_modules = [
            importlib.import_module(module.name) for module in pkgutil.iter_modules(apis.__path__, f"{apis.__name__}.")
        ]
        self._replies = []
        self._lock = threading.Lock()

    def enqueue_replies(self, *replies):
        """Script the next responses. A string is a plain reply. With none queued, the server sends DEFAULT_TEXTS."""
        with self._lock:
            self._replies.extend(Reply(reply) if isinstance(reply, str) else reply for reply in replies)

    def list_requests(self, kind=TURN):
        return [request for request in self.requests if request.kind == kind]

    def get_last_request(self, kind=TURN):
        return self.list_requests(kind)[-1]

    def dequeue_reply(self, request):
        """Log `request` and return the first queued reply of its kind."""
        with self._lock:
            self.requests.append(request)
            for index, reply in enumerate(self._replies):
                if reply.kind == request.kind:
                    return self._replies.pop(index)
        return Reply(DEFAULT_TEXTS[request.kind])


class _RequestHandler(LoopbackHandler):
    def answer_request(self):
        if self.command == "POST":
            path = urlsplit(self.path).path
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            for api in self.server.api_modules:
                if kind := api.classify_request(path, body):
                    return self._send_reply(api, Request(path, kind, body))
        return self._send_error(404, f"the mock has no endpoint {self.path}")

    def _send_reply(self, api, request):
        reply = self.server.dequeue_reply(request)
        time.sleep(reply.delay_seconds)
        if reply.error_status:
            self._send_error(reply.error_status, reply.text or "scripted error")
        else:
            self.send_body(200, *api.encode_response(request, reply))

    def _send_error(self, status, message):
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        self.send_body(status, "application/json", json.dumps(error))
