"""Drives pi."""

import json

from tests.live.drivers.base import API_KEY, Driver, Turn
from tests.live.mock_server import Reply
from tests.live.packages import get_modules_directory
from tests.live.processes import run_process

CONTEXT_WINDOW = 200_000
SETTINGS = {
    "defaultProvider": "mock",
    "defaultModel": "m",
    "enableAnalytics": False,
    "cacheWarming": "off",
    "compaction": {"keepRecentTokens": 1},
}


class PiDriver(Driver):
    runtime = "pi"
    command_name = "pi"
    clear_command = "/new"

    def find_executable(self):
        return get_modules_directory(self.runtime) / ".bin" / "pi"

    def configure_runtime(self):
        provider = {"baseUrl": f"{self.server.url}/v1", "api": "openai-completions", "apiKey": API_KEY}
        provider["models"] = [{"id": "m", "contextWindow": CONTEXT_WINDOW, "maxTokens": 8000}]
        directory = self.home / ".pi" / "agent"
        directory.mkdir(parents=True)
        (directory / "models.json").write_text(json.dumps({"providers": {"mock": provider}}), encoding="utf-8")
        (directory / "settings.json").write_text(json.dumps(SETTINGS), encoding="utf-8")
        return {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}

    def run_turn(self, prompt, *replies, resume=False):
        """Run one headless turn. Its thread has the principal `unknown`."""
        self.server.enqueue_replies(*replies)
        command = [self.executable, "--print", "--mode", "json", *_build_resume_options(resume)]
        events = list(map(json.loads, run_process(command, self.workspace, prompt).splitlines()))
        return Turn(events[0]["id"], self.server.get_last_request(), events)

    def compact_thread(self, thread_id):
        self.run_turn("Continue.", Reply("OK.", input_tokens=CONTEXT_WINDOW - 1000), resume=thread_id)

    def open_terminal(self, resume=False):
        """Start the interactive interface. With the extension installed, its thread has the principal `local`."""
        return self.start_terminal(_build_resume_options(resume), "/200k")


def _build_resume_options(resume):
    if not resume:
        return []
    return ["--continue"] if resume is True else ["--session", resume]
