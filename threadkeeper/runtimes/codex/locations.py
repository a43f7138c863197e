"""Where Codex keeps its files. Hooks import this module, so it uses `os` alone."""

import os

from threadkeeper.core.directories import get_home_directory

SYSTEM_CONFIG_PATH = "/etc/codex/config.toml"


def get_codex_home() -> str:
    return os.path.abspath(os.environ.get("CODEX_HOME") or os.path.join(get_home_directory(), ".codex"))
