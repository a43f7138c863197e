"""Registers the watcher as a user service: a systemd unit on Linux, a launchd agent on macOS."""

import json
import os
import plistlib
import subprocess
import sys
from typing import NamedTuple

from threadkeeper.actions.file_step import FileStep
from threadkeeper.actions.steps import Step
from threadkeeper.core.directories import get_home_directory, get_xdg_directory
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.text_files import FileEdit, read_file_bytes
from threadkeeper.pipeline.context import Context

SERVICE_NAME = "threadkeeper-watch"
TIMEOUT_SECONDS = 30
# A service does not inherit the shell's environment. These select directories, and hold no secret.
_INHERITED_SUFFIXES = ("_HOME", "_DIR")


class ServiceDefinition(NamedTuple):
    path: str
    content: bytes
    start_commands: tuple[tuple[str, ...], ...]
    stop_commands: tuple[tuple[str, ...], ...]


class ServiceStep(Step, kw_only=True):
    """Runs the service manager. A failure is reported, and keeps the service's file for a later login."""

    commands: tuple[tuple[str, ...], ...]
    inverse_commands: tuple[tuple[str, ...], ...]

    def describe(self) -> Text:
        lines = [" ".join(command) for command in self.commands]
        return Text(*("\n".join(label + line for line in lines) for label in Text("Run: ", "运行：")))

    def apply(self, context: Context) -> None:
        _run_commands(context, self.commands)

    def revert(self, context: Context) -> None:
        _run_commands(context, self.inverse_commands)


def build_service_definition(platform: str = sys.platform) -> ServiceDefinition:
    command = [sys.executable, "-P", "-m", "threadkeeper", "watch"]
    environment = {
        name: value
        for name, value in sorted(os.environ.items())
        if name == "PATH" or (name.endswith(_INHERITED_SUFFIXES) and os.path.isabs(value))
    }
    if platform == "darwin":
        return _build_launchd_agent(command, environment)
    if platform == "linux":
        return _build_systemd_unit(command, environment)
    raise ThreadkeeperError("services need systemd or launchd; on Windows, add `threadkeeper watch` to Task Scheduler")


def find_service_file() -> str | None:
    """Return the path of the installed service's definition."""
    if sys.platform not in ("linux", "darwin"):
        return None
    path = build_service_definition().path
    return path if os.path.exists(path) else None


def plan_service_installation() -> list[Step]:
    """Return no steps if the service is up to date."""
    service = build_service_definition()
    current = read_file_bytes(service.path)
    if current == service.content:
        return []
    return [
        FileStep(edit=FileEdit(service.path, current, service.content), is_private=True),
        ServiceStep(commands=service.start_commands, inverse_commands=service.stop_commands),
    ]


def plan_service_removal() -> list[Step]:
    """Return no steps if the service is not installed."""
    if find_service_file() is None:
        return []
    service = build_service_definition()
    return [
        ServiceStep(commands=service.stop_commands, inverse_commands=service.start_commands),
        FileStep(edit=FileEdit(service.path, read_file_bytes(service.path), None), is_private=True),
    ]


def _build_launchd_agent(command: list[str], environment: dict[str, str]) -> ServiceDefinition:
    path = os.path.join(get_home_directory(), "Library", "LaunchAgents", f"{SERVICE_NAME}.plist")
    properties = {
        "Label": SERVICE_NAME,
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"Crashed": True},
        "ProcessType": "Background",
    }
    start, stop = ("launchctl", "load", "-w", path), ("launchctl", "unload", path)
    return ServiceDefinition(path, plistlib.dumps(properties), (start,), (stop,))


def _build_systemd_unit(command: list[str], environment: dict[str, str]) -> ServiceDefinition:
    unit = f"{SERVICE_NAME}.service"
    lines = [
        *("[Unit]", "Description=threadkeeper watcher", "", "[Service]"),
        "ExecStart=" + " ".join(_quote_unit_value(argument).replace("$", "$$") for argument in command),
        *(f"Environment={_quote_unit_value(f'{name}={value}')}" for name, value in environment.items()),
        # The worker may be applying a change, so it must outlive the watcher.
        *(
            "KillMode=process",
            "Restart=on-failure",
            "RestartSec=60",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ),
    ]
    return ServiceDefinition(
        os.path.join(get_xdg_directory("XDG_CONFIG_HOME", ".config"), "systemd", "user", unit),
        "\n".join(lines).encode(),
        (("systemctl", "--user", "daemon-reload"), ("systemctl", "--user", "enable", "--now", unit)),
        (("systemctl", "--user", "disable", "--now", unit),),
    )


def _quote_unit_value(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("%", "%%")


def _run_commands(context: Context, commands: tuple[tuple[str, ...], ...]) -> None:
    for command in commands:
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS, check=True)
        except OSError, subprocess.SubprocessError:
            context.skipped_inputs.append(f"`{' '.join(command)}` failed; run it yourself in a login session")
