"""Where OpenCode keeps its files. Hooks import this module, so it uses `os` alone."""

import os

from threadkeeper.core.directories import get_xdg_directory


def get_config_directory() -> str:
    return os.path.join(get_xdg_directory("XDG_CONFIG_HOME", ".config"), "opencode")
