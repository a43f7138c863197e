"""Drives Claude Code."""

import json

from tests.live.drivers.base import API_KEY, Driver, Turn
from tests.live.packages import get_modules_directory
from tests.live.processes import run_process


class ClaudeCodeDriver(Driver):
    runtime = "claude-code"
    command_name = "claude"

    def find_executable(self):
        return min(get_modules_directory(self.runtime).glob("@anthropic-ai/claude-code-*/claude"), key=str)

    def configure_runtime(self):
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [API_KEY[-20:]], "rejected": []},
            "projects": {str(self.workspace): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(state), encoding="utf-8")
        (self.home / ".claude").mkdir(exist_ok=True)
        return {
            "ANTHROPIC_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": self.server.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def run_turn(self, prompt, *replies, resume=False, options=()):
        """Run one headless turn. Its thread has the principal `unknown`."""
        self.server.enqueue_replies(*replies)
        arguments = ["--print", "--output-format=json", "--permission-mode=acceptEdits", "--allowedTools=Bash"]
        command = [self.executable, *arguments, *_build_resume_options(resume), *options]
        output = json.loads(run_process(command, self.workspace, prompt))
        return Turn(output["session_id"], self.server.get_last_request(), output)

    def compact_thread(self, thread_id):
        self.run_turn("/compact", resume=thread_id)

    def open_terminal(self, resume=False, options=()):
        """Start the interactive interface. Its thread has the principal `local`."""
        return self.start_terminal(
            ["--permission-mode=acceptEdits", *_build_resume_options(resume), *options], "edits on"
        )


def _build_resume_options(resume):
    if not resume:
        return []
    return ["--continue"] if resume is True else ["--resume", resume]
