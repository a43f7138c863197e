"""Where pi keeps its files. Hooks import this module, so it uses `os` alone."""

import os

from threadkeeper.core.directories import get_home_directory


def get_agent_directory() -> str:
    configured = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR", ""))
    return os.path.abspath(configured or os.path.join(get_home_directory(), ".pi", "agent"))


def get_default_sessions_root() -> str:
    """Return the directory that holds one directory of transcripts per launch directory."""
    return os.path.join(get_agent_directory(), "sessions")
