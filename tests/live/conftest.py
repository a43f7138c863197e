"""Fixtures for the tests that drive real runtimes. They add to the scratch home and the cleared environment."""

import os

import pytest

from tests.live.drivers.claude_code import ClaudeCodeDriver
from tests.live.drivers.codex import CodexDriver
from tests.live.drivers.gemini_cli import GeminiDriver
from tests.live.drivers.opencode import OpenCodeDriver
from tests.live.drivers.pi import PiDriver
from tests.live.mock_server import MockServer
from tests.live.packages import NODE_EXECUTABLE, is_installed


@pytest.fixture
def server():
    with MockServer() as mock_server:
        yield mock_server


@pytest.fixture
def create_driver(server, home, workspace, monkeypatch):
    """Return a function that sets up a Driver subclass. PATH then resolves the runtime's command to the pinned copy."""
    bin_directory, temporary_directory = home.with_name("bin"), home.with_name("tmp")
    bin_directory.mkdir()
    temporary_directory.mkdir()
    monkeypatch.setenv("PATH", str(bin_directory), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    monkeypatch.setenv("TERM", "xterm-256color")
    if NODE_EXECUTABLE:
        (bin_directory / "node").symlink_to(NODE_EXECUTABLE)

    def create_instance(driver_class):
        if not is_installed(driver_class.runtime):
            pytest.skip(f"{driver_class.runtime} is not installed; run `python -m tests.live`")
        instance = driver_class(server, workspace, bin_directory)
        for name, value in instance.configure_runtime().items():
            monkeypatch.setenv(name, value)
        return instance

    return create_instance


@pytest.fixture
def claude_code(create_driver):
    return create_driver(ClaudeCodeDriver)


@pytest.fixture
def codex(create_driver):
    return create_driver(CodexDriver)


@pytest.fixture
def gemini_cli(create_driver):
    return create_driver(GeminiDriver)


@pytest.fixture
def opencode(create_driver):
    return create_driver(OpenCodeDriver)


@pytest.fixture
def pi(create_driver):
    return create_driver(PiDriver)


@pytest.fixture(params=["claude_code", "codex"])
def driver(request):
    """Runs the test once with Claude Code and once with Codex."""
    return request.getfixturevalue(request.param)
