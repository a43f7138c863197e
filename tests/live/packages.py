"""The pinned runtimes, and the directory that they are installed in."""

import json
import os
import shutil
import subprocess
from pathlib import Path

DIRECTORY_VARIABLE = "THREADKEEPER_LIVE_RUNTIMES"
PACKAGES = {
    "claude-code": ("@anthropic-ai/claude-code", "2.1.358"),
    "codex": ("@openai/codex", "0.177.4"),
    "gemini-cli": ("@google/gemini-cli", "0.72.0"),
    "opencode": ("opencode-ai", "1.19.5"),
    "pi": ("@earendil-works/pi-coding-agent", "1.12.0"),
    "openclaw": ("openclaw", "2026.9.6"),
    "openclaw-files": ("openclaw", "2026.6.11"),
}
# Read at import, before a test clears the environment.
RUNTIMES_DIRECTORY = Path(os.environ.get(DIRECTORY_VARIABLE) or Path(__file__).with_name("runtimes")).absolute()
NODE_EXECUTABLE = shutil.which("node")


def get_modules_directory(runtime):
    return RUNTIMES_DIRECTORY / runtime / "node_modules"


def is_installed(runtime):
    name, version = PACKAGES[runtime]
    manifest_path = get_modules_directory(runtime) / name / "package.json"
    return manifest_path.exists() and json.loads(manifest_path.read_bytes())["version"] == version


def install_package(runtime):
    options = ["--prefix", RUNTIMES_DIRECTORY / runtime, "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *options, "@".join(PACKAGES[runtime])], check=True)
