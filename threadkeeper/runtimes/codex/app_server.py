"""A client of `codex app-server`, through which Codex changes its own database."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator
from typing import Any

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.exclusions import DISABLE_VARIABLE
from threadkeeper.runtimes.codex.locations import get_codex_home
from threadkeeper.runtimes.shared.processes import find_command

TIMEOUT_SECONDS = 60


class AppServer:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._request_id = 0

    def call_method(self, method: str, **parameters: object) -> Any:
        self._request_id += 1
        self.send_message({"id": self._request_id, "method": method, "params": parameters})
        assert self._process.stdout
        for line in self._process.stdout:
            message = json.loads(line) if line.startswith(b"{") else {}
            if message.get("id") == self._request_id and "method" not in message:
                if "error" in message:
                    raise ThreadkeeperError(
                        f"Codex refused `{method}`: {message['error'].get('message')}. Exit Codex and try again."
                    )
                return message["result"]
        raise ThreadkeeperError(f"`codex app-server` did not answer `{method}`; check that `codex` starts")

    def send_message(self, message: dict[str, object]) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # The missing answer is reported.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")


def find_executable() -> str:
    if executable := find_command("codex"):
        return executable
    raise ThreadkeeperError("moving Codex's bookmark needs the `codex` command; add it to PATH and try again")


@contextlib.contextmanager
def start_app_server() -> Iterator[AppServer]:
    process = subprocess.Popen(
        [find_executable(), "app-server"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=get_codex_home(),
        env=os.environ | {DISABLE_VARIABLE: "1"},
    )
    watchdog = threading.Timer(TIMEOUT_SECONDS, process.terminate)
    watchdog.start()
    try:
        with process:
            server = AppServer(process)
            server.call_method("initialize", clientInfo={"name": "threadkeeper", "version": "1"})
            server.send_message({"method": "initialized"})
            yield server
    finally:
        watchdog.cancel()
