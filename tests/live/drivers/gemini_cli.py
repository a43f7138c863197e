"""Drives Gemini CLI."""

import contextlib
import json

from tests.live.drivers.base import API_KEY, Driver, Turn
from tests.live.mock_server import COMPACTION, Reply
from tests.live.packages import get_modules_directory
from tests.live.processes import run_process, wait_until

SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "tools": {"useRipgrep": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},
}


class GeminiDriver(Driver):
    runtime = "gemini-cli"
    command_name = "gemini"
    clear_command = "/clear"

    def find_executable(self):
        return get_modules_directory(self.runtime) / ".bin" / "gemini"

    def configure_runtime(self):
        (self.home / ".gemini").mkdir(exist_ok=True)
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(SETTINGS, indent=2), encoding="utf-8")
        return {
            "GEMINI_API_KEY": API_KEY,
            "GOOGLE_GEMINI_BASE_URL": self.server.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def run_turn(self, prompt, *replies, resume=False):
        """Run one headless turn. Its thread has the principal `unknown`."""
        self.server.enqueue_replies(*replies)
        command = [self.executable, "--yolo", "--output-format=json", *_build_resume_options(resume)]
        output = json.loads(run_process(command, self.workspace, prompt))
        return Turn(output["session_id"], self.server.get_last_request(), output)

    def compact_thread(self, thread_id):
        """A headless run has no manual compression, so report a full context before the turn's second request."""
        summary = Reply("<state_snapshot>Scripted summary.</state_snapshot>", kind=COMPACTION)
        tool_call = Reply(shell_command="true", input_tokens=900_000)
        self.run_turn("Continue.", tool_call, summary, summary, "OK.", resume=thread_id)

    @contextlib.contextmanager
    def open_terminal(self, resume=False):
        """Start the interactive interface. Its thread has the principal `local`."""
        resume_count = self._count_resumes()
        with self.start_terminal(["--yolo", *_build_resume_options(resume)], "Type your message") as terminal:
            # The prompt accepts input before the history has loaded.
            wait_until(lambda: not resume or self._count_resumes() > resume_count, terminal.read_screen)
            yield terminal

    def _count_resumes(self):
        count = 0
        for path in self.home.glob(".gemini/tmp/*/chats/*.jsonl"):
            with contextlib.suppress(FileNotFoundError):
                count += path.read_bytes().count(b'{"$set":{"sessionId"')
        return count


def _build_resume_options(resume):
    return ["--resume", "latest" if resume is True else resume] if resume else []
