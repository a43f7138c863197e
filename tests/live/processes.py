"""Runs programs headless or in a terminal. Both inherit the test's cleared environment."""

import subprocess
import tempfile
import time
from pathlib import Path

TIMEOUT_SECONDS = 90
# A terminal interface treats an Enter key that directly follows text as part of a paste.
PASTE_INTERVAL_SECONDS = 0.7


def run_process(arguments, directory=None, stdin_text=""):
    """Return the stdout of a program that must succeed."""
    result = subprocess.run(
        arguments, cwd=directory, input=stdin_text, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == 0, f"exit code {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def wait_until(predicate, describe_state=str):
    """Return the first true result of `predicate`. On timeout, fail with the result of `describe_state`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s\n{describe_state()}"
        time.sleep(0.2)
    return result


class Terminal:
    """A program in a private tmux server, which ends with the `with` block."""

    def __init__(self, arguments, directory):
        # The path of a Unix socket is limited to about 100 bytes, which a test's own directory can exceed.
        self._socket_directory = tempfile.TemporaryDirectory(dir="/tmp")
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", Path(self._socket_directory.name, "socket")]
        run_process([*self._command, "new-session", "-d", "-x", "200", "-y", "100", "-c", directory, "env", *arguments])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run_tmux("kill-server")
        self._socket_directory.cleanup()

    def read_screen(self):
        return self._run_tmux("capture-pane", "-p", "-J").stdout

    def send_keys(self, *keys):
        self._run_tmux("send-keys", *keys)

    def send_line(self, text):
        self.send_keys("-l", text)
        time.sleep(PASTE_INTERVAL_SECONDS)
        self.send_keys("Enter")

    def wait_for_text(self, text):
        wait_until(lambda: text in self.read_screen(), self.read_screen)

    def wait_for_exit(self):
        wait_until(lambda: self._run_tmux("has-session").returncode != 0, self.read_screen)

    def _run_tmux(self, *arguments):
        return subprocess.run([*self._command, *arguments], capture_output=True, encoding="utf-8")
