"""Fixtures for all tests. Every test runs with a scratch home directory and a cleared environment."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.worker import stop_worker

# Read at import, before any test clears the environment.
MODEL_DIRECTORY = os.environ.get("THREADKEEPER_MODEL_DIR")
RETAINED_VARIABLES = {"PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "PYTEST_CURRENT_TEST"}
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    directory = tmp_path.resolve() / "home"
    directory.mkdir()
    for name in os.environ.keys() - RETAINED_VARIABLES:
        monkeypatch.delenv(name)
    variables = {"HOME": str(directory), "USERPROFILE": str(directory), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
    for name, value in (variables | GIT_IDENTITY).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.defpath]))
    monkeypatch.chdir(directory)
    assert Path.home() == directory
    yield directory
    stop_worker()


@pytest.fixture
def workspace(home, monkeypatch):
    """An empty git repository, which is also the current directory."""
    directory = home / "work" / "shop"
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", directory], check=True)
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture
def model_directory(monkeypatch):
    """The downloaded model, for tests with the `model` marker."""
    if not MODEL_DIRECTORY:
        pytest.skip("THREADKEEPER_MODEL_DIR is not set")
    monkeypatch.setenv("THREADKEEPER_MODEL_DIR", MODEL_DIRECTORY)
    return Path(MODEL_DIRECTORY)
