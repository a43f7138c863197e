"""Drives OpenCode."""

import json

from tests.live.drivers.base import API_KEY, Driver, Turn
from tests.live.mock_server import Reply
from tests.live.packages import PACKAGES, get_modules_directory
from tests.live.processes import run_process

CONTEXT_WINDOW = 200_000
MAX_OUTPUT_TOKENS = 8000


class OpenCodeDriver(Driver):
    runtime = "opencode"
    command_name = "opencode"
    clear_command = "/new"

    def find_executable(self):
        paths = get_modules_directory(self.runtime).glob("opencode-*-*/bin/opencode")
        return min(paths, key=lambda path: len(str(path)))

    def configure_runtime(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.server.url}/v1", "apiKey": API_KEY},
            "models": {"m": {"limit": {"context": CONTEXT_WINDOW, "output": MAX_OUTPUT_TOKENS}}},
        }
        config = {"autoupdate": False, "share": "disabled", "lsp": False, "formatter": False, "snapshot": False}
        config |= {"enabled_providers": ["mock"], "model": "mock/m", "provider": {"mock": provider}}
        # OpenCode installs this package in its config directory at each start, unless the lock file lists it.
        manifest = {"dependencies": {"@opencode-ai/plugin": PACKAGES[self.runtime][1]}}
        files = {"opencode.json": config, "package.json": manifest, "package-lock.json": {"packages": {"": manifest}}}
        directory = self.home / ".config" / "opencode"
        (directory / "node_modules").mkdir(parents=True)
        for name, content in files.items():
            (directory / name).write_text(json.dumps(content), encoding="utf-8")
        features = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in features} | {"npm_config_registry": self.server.url}

    def run_turn(self, prompt, *replies, resume=False):
        """Run one headless turn. Its thread has the principal `unknown`."""
        self.server.enqueue_replies(*replies)
        argument, _, stdin_text = prompt.partition("\n")
        command = [self.executable, "run", "--format=json", *_build_resume_options(resume), argument]
        events = list(map(json.loads, run_process(command, self.workspace, stdin_text).splitlines()))
        return Turn(events[0]["sessionID"], self.server.get_last_request(), events)

    def compact_thread(self, thread_id):
        self.run_turn("Continue.", Reply("OK.", input_tokens=CONTEXT_WINDOW), resume=thread_id)

    def open_terminal(self, resume=False):
        """Start the interactive interface. Its thread has the principal `local`."""
        return self.start_terminal(_build_resume_options(resume), "commands")


def _build_resume_options(resume):
    if not resume:
        return []
    return ["--continue"] if resume is True else ["--session", resume]
