"""Sends a notification to the desktop and to the user's command. The text is always data, never part of a script."""

import html
import os
import subprocess
import sys
from collections.abc import Sequence

from threadkeeper.storage.failure_log import log_failure

TIMEOUT_SECONDS = 30
TITLE = "threadkeeper"
_TEXT_VARIABLE = "THREADKEEPER_NOTIFICATION"
_APPLESCRIPT = ("on run arguments", f'display notification (item 1 of arguments) with title "{TITLE}"', "end run")
_POWERSHELL_SCRIPT = (
    "Add-Type -AssemblyName System.Windows.Forms; $icon = New-Object System.Windows.Forms.NotifyIcon;"
    " $icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true;"
    f" $icon.ShowBalloonTip(5000, '{TITLE}', $env:{_TEXT_VARIABLE}, 'Info'); Start-Sleep 5; $icon.Dispose()"
)


def notify_desktop(text: str) -> bool:
    """Return whether the desktop took `text`. A machine without a desktop is not an error."""
    try:
        subprocess.run(
            build_desktop_command(text, sys.platform),
            env=os.environ | {_TEXT_VARIABLE: text},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
    except OSError, subprocess.SubprocessError:
        return False
    return True


def build_desktop_command(text: str, platform: str) -> list[str]:
    if platform == "darwin":
        return ["osascript", *(argument for line in _APPLESCRIPT for argument in ("-e", line)), "--", text]
    if platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_SCRIPT]
    # Notification servers interpret markup in the body.
    return ["notify-send", f"--app-name={TITLE}", "--", TITLE, html.escape(text, quote=False)]


def run_notify_command(command: Sequence[str], text: str) -> bool:
    """Run `command` with `text` on stdin, and return whether it succeeded. `doctor` reports a failure."""
    try:
        process = subprocess.run(
            [os.path.expanduser(command[0]), *command[1:]],
            input=f"{text}\n".encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", None) or f"no exit within {TIMEOUT_SECONDS} s"
    else:
        if process.returncode == 0:
            return True
        cause = f"exit code {process.returncode}"
    # The arguments can hold a chat app's token, so only the program is named.
    log_failure("watcher", OSError(f"notify_command {command[0]}: {cause}"))
    return False
