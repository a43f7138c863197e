"""Drives OpenClaw's gateway through a mock Telegram chat."""

import contextlib
import json
import os
import signal
import socket
import subprocess

from tests.live.drivers.base import API_KEY, Driver
from tests.live.mock_server import generate_id
from tests.live.packages import get_modules_directory
from tests.live.processes import run_process, wait_until
from tests.live.telegram import BOT_TOKEN, TelegramServer

OWNER_ID = 4242
GUEST_ID = 5151
GROUP_ID = -1001
STOP_TIMEOUT_SECONDS = 20


class OpenClawDriver(Driver):
    """The SQLite generation, with the default of one session for all direct chats."""

    runtime = "openclaw"
    command_name = "openclaw"

    def find_executable(self):
        return get_modules_directory(self.runtime) / "openclaw" / "openclaw.mjs"

    def configure_runtime(self):
        self.telegram = TelegramServer()
        self.config_path = self.home / ".openclaw" / "openclaw.json"
        self.log_path = self.home / "gateway.log"
        self.config_path.parent.mkdir()
        self.config_path.write_text(json.dumps(self.build_config(), indent=2), encoding="utf-8")
        names = ("DO_NOT_TRACK", "OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_RESPAWN")
        return dict.fromkeys(names, "1")

    def build_config(self):
        model = {"id": "mock-1", "name": "mock", "contextWindow": 200_000, "maxTokens": 4096}
        provider = {"api": "openai-completions", "baseUrl": f"{self.server.url}/v1", "apiKey": API_KEY}
        defaults = {"model": {"primary": "mock/mock-1"}, "heartbeat": {"every": "0m"}, "workspace": str(self.workspace)}
        senders = [str(OWNER_ID), str(GUEST_ID)]
        telegram = {"enabled": True, "botToken": BOT_TOKEN, "apiRoot": self.telegram.url, "dmPolicy": "allowlist"}
        groups = {"allowFrom": senders, "groupAllowFrom": senders, "groups": {"*": {"requireMention": False}}}
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        return {
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": port,
                "auth": {"mode": "token", "token": "made-up"},
            },
            "models": {
                "mode": "replace",
                "catalogRefresh": {"enabled": False},
                "providers": {"mock": provider | {"models": [model]}},
            },
            "agents": {"defaults": defaults | {"skipBootstrap": True, "compaction": {"keepRecentTokens": 50}}},
            "logging": {"file": str(self.home / "openclaw.log")},
            "memory": {"search": {"provider": "none"}},
            "plugins": {"allow": ["telegram"]},
            "channels": {"telegram": telegram | groups},
        }

    @contextlib.contextmanager
    def run_gateway(self):
        with self.telegram, self.log_path.open("wb") as log:
            command = [self.executable, "gateway", "run"]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0)
            try:
                wait_until(lambda: self.telegram.is_polled or process.poll() is not None, self.read_log)
                assert process.returncode is None, self.read_log()
                yield
            finally:
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(STOP_TIMEOUT_SECONDS)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def read_log(self):
        return self.log_path.read_text(encoding="utf-8", errors="replace")[-4000:]

    def send_message(self, text, *replies, sender_id=OWNER_ID, chat_id=None):
        """Write to the bot. Return the turn's last request, and all that the bot sends up to its last reply."""
        chat_id = chat_id or sender_id
        sent_count = len(self.telegram.list_sent_texts(chat_id))
        self.server.enqueue_replies(*replies)
        self.telegram.post_message(text, sender_id, chat_id)
        reply_start = getattr(replies[-1], "text", replies[-1])[:10]

        def read_sent_text():
            return "\n".join(self.telegram.list_sent_texts(chat_id)[sent_count:])

        wait_until(lambda: reply_start in read_sent_text(), self.read_log)
        return self.server.get_last_request(), read_sent_text()

    def send_command(self, command):
        """Send a command such as `/compact`, which OpenClaw answers itself."""
        sent_count = len(self.telegram.list_sent_texts(OWNER_ID))
        self.telegram.post_message(command, OWNER_ID, OWNER_ID)
        wait_until(lambda: self.telegram.list_sent_texts(OWNER_ID)[sent_count:], self.read_log)

    def run_client_message(self, text, session_key):
        """Write as a client of the gateway that is no administrator, and return the turn's first request."""
        request_count = len(self.server.list_requests())
        parameters = {"sessionKey": session_key, "message": text, "idempotencyKey": generate_id("run")}
        run_process([self.executable, "gateway", "call", "chat.send", "--params", json.dumps(parameters)])
        return wait_until(lambda: self.server.list_requests()[request_count:], self.read_log)[0]

    def run_headless_message(self, text):
        run_process([self.executable, "agent", "--agent", "main", "--message", text, "--json"])
        return self.server.get_last_request()


class OpenClawFilesDriver(OpenClawDriver):
    """The file generation."""

    runtime = "openclaw-files"

    def build_config(self):
        config = super().build_config()
        del config["telemetry"], config["memory"], config["models"]["catalogRefresh"]
        config["models"]["pricing"] = {"enabled": False}
        # With skills, this release rejects a session's second message as a conflict.
        config["agents"]["defaults"] |= {"memorySearch": {"enabled": False}, "skills": []}
        return config
