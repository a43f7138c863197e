"""Writes the user's config in the scratch home directory."""

from threadkeeper.core.paths import get_user_config_path


def write_user_config(text):
    get_user_config_path().parent.mkdir(parents=True, exist_ok=True)
    get_user_config_path().write_text(text, encoding="utf-8")
