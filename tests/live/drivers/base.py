"""What the drivers of all runtimes share."""

import contextlib
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.live.mock_server import Request
from tests.live.processes import Terminal

API_KEY = "sk-ant-fake-key-for-the-loopback-mock-0000"


class Turn(NamedTuple):
    thread_id: str
    request: Request
    """The last request of the turn."""
    output: object
    """The runtime's own JSON output."""


class Driver:
    """Runs one installed runtime in `workspace` against the mock `server`.

    A subclass defines `runtime`, `command_name`, `find_executable()`, `configure_runtime()`, which returns environment
    variables, and `run_turn(prompt, *replies, resume=False)`, where `resume` is a thread ID or True for the bookmark.
    """

    def __init__(self, server, workspace, bin_directory):
        self.server = server
        self.workspace = workspace
        self.home = Path.home()
        self.executable = bin_directory / self.command_name
        self.executable.symlink_to(self.find_executable())

    @contextlib.contextmanager
    def start_terminal(self, arguments, ready_text):
        if not shutil.which("tmux"):
            pytest.skip("tmux is not installed")
        with Terminal([self.executable, *arguments], self.workspace) as terminal:
            terminal.wait_for_text(ready_text)
            yield terminal

    def run_terminal_turn(self, terminal, prompt, reply_text):
        """Type `prompt`, wait until the screen shows `reply_text`, and return the request."""
        self.server.enqueue_replies(reply_text)
        terminal.send_line(prompt)
        terminal.wait_for_text(reply_text)
        return self.server.get_last_request()

    def exit_terminal(self, terminal):
        terminal.send_line("/quit")
        terminal.wait_for_exit()
