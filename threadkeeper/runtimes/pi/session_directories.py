"""The directories that hold pi's transcripts."""

import contextlib
import json
import os
import re
from pathlib import Path

from threadkeeper.runtimes.pi.locations import get_agent_directory, get_default_sessions_root


def get_configured_directory() -> str:
    """Return the user's one directory for all transcripts, if any. It can be relative to the launch directory."""
    configured = os.environ.get("PI_CODING_AGENT_SESSION_DIR", "")
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        configured = configured or json.loads(Path(get_agent_directory(), "settings.json").read_bytes())["sessionDir"]
    return os.path.expanduser(configured) if isinstance(configured, str) else ""


def get_session_directory(launch_directory: str) -> str:
    """Return the directory in which `pi --continue` looks for a transcript."""
    if configured := get_configured_directory():
        return os.path.normpath(os.path.join(launch_directory, configured))
    name = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", launch_directory))
    return os.path.join(get_default_sessions_root(), f"--{name}--")
