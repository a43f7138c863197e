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


def get_agents_directory() -> str:
    return os.path.join(get_state_directory(), "agents")


def list_agent_directories() -> list[str]:
    root = get_agents_directory()
    try:
        return [os.path.join(root, name) for name in sorted(os.listdir(root))]
    except FileNotFoundError, NotADirectoryError:
        return []


def get_database_path(agent_directory: str) -> str:
    return os.path.join(agent_directory, "agent", "openclaw-agent.sqlite")


def get_sessions_directory(agent_directory: str) -> str:
    """Return where releases before 2026.8 keep transcripts and `sessions.json`."""
    return os.path.join(agent_directory, "sessions")


def get_plugin_directory() -> str:
    return os.path.join(get_state_directory(), "extensions", "threadkeeper")
