"""Where OpenClaw keeps its files. Hooks import this module, so it uses `os` alone."""

import os

from threadkeeper.core.directories import get_home_directory


def expand_path(path: str) -> str:
    """Return `path` as an absolute path. `~` is `OPENCLAW_HOME` if that is set."""
    home = os.path.expanduser(os.environ.get("OPENCLAW_HOME") or get_home_directory())
    return os.path.abspath(home + path[1:] if path[:2] in ("~", "~/", "~\\") else path)


def get_state_directory() -> str:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    default = "~/.openclaw" if profile == "default" else f"~/.openclaw-{profile}"
    return expand_path(os.environ.get("OPENCLAW_STATE_DIR") or default)


def get_config_path() -> str:
    return expand_path(os.environ.get("OPENCLAW_CONFIG_PATH") or os.path.join(get_state_directory(), "openclaw.json"))


def get_default_workspace() -> str:
    return expand_path(os.environ.get("OPENCLAW_WORKSPACE_DIR") or os.path.join(get_state_directory(), "workspace"))
