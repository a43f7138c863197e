"""Drives Codex."""

import json

from tests.live.drivers.base import API_KEY, Driver, Turn
from tests.live.mock_server import Reply
from tests.live.packages import get_modules_directory
from tests.live.processes import run_process

COMPACTION_THRESHOLD = 200_000
CONFIG_TEMPLATE = """\
model_provider = "mock"
model_auto_compact_token_limit = {compaction_threshold}
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
daemon_auto_start = false
plugins = false

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects.{workspace}]
trust_level = "trusted"
"""


class CodexDriver(Driver):
    runtime = "codex"
    command_name = "codex"

    def find_executable(self):
        return get_modules_directory(self.runtime) / ".bin" / "codex"

    def configure_runtime(self):
        workspace = json.dumps(str(self.workspace), ensure_ascii=False)
        text = CONFIG_TEMPLATE.format(
            url=self.server.url, workspace=workspace, compaction_threshold=COMPACTION_THRESHOLD
        )
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex" / "config.toml").write_text(text, encoding="utf-8")
        return {"MOCK_API_KEY": API_KEY}

    def run_turn(self, prompt, *replies, resume=False, options=()):
        """Run one headless turn, in which installed hooks count as approved. Its thread has the principal `unknown`."""
        self.server.enqueue_replies(*replies)
        arguments = ["exec", "--json", "--dangerously-bypass-hook-trust", *options, *_build_resume_arguments(resume)]
        stdout = run_process([self.executable, *arguments, "-"], self.workspace, prompt)
        events = list(map(json.loads, stdout.splitlines()))
        thread_id = next(event["thread_id"] for event in events if event["type"] == "thread.started")
        return Turn(thread_id, self.server.get_last_request(), events)

    def compact_thread(self, thread_id):
        """`codex exec` has no manual compaction, so report a context above the threshold and run another turn."""
        self.run_turn("Continue.", Reply("OK.", input_tokens=COMPACTION_THRESHOLD + 1000), resume=thread_id)
        self.run_turn("Continue.", resume=thread_id)

    def open_terminal(self, resume=False, options=()):
        """Start the interactive interface. Its thread has the principal `local`."""
        arguments = [*_build_resume_arguments(resume), "--dangerously-bypass-hook-trust", *options]
        return self.start_terminal(arguments, f"· ~/{self.workspace.relative_to(self.home)}")


def _build_resume_arguments(resume):
    if not resume:
        return []
    return ["resume", "--last" if resume is True else resume]
