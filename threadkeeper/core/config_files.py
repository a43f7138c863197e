"""Loads config files. Every error names the path, the line and the cause."""

import os
import re
from typing import Any

import msgspec

from threadkeeper.core.config import Thresholds, UserConfig, WorkspaceConfig
from threadkeeper.core.errors import ConfigError, UnreadableFileError
from threadkeeper.core.network_paths import is_remote_path
from threadkeeper.core.paths import get_user_config_path, has_invalid_name, is_within
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.text_files import decode_text, read_file_bytes
from threadkeeper.core.validation_errors import split_validation_error
from threadkeeper.core.workspace import WORKSPACE_CONFIG_NAME

MAX_CONFIG_BYTES = 256 * 1024
MAX_ALIAS_COUNT = 24
"""Nested aliases expand exponentially."""


def load_user_config() -> UserConfig:
    path = str(get_user_config_path())
    return _convert_document(path, _load_document(path), UserConfig)


def load_workspace_config(workspace: str, default_thresholds: Thresholds) -> WorkspaceConfig:
    """Return the config of `workspace`, with absolute thread paths. Unset thresholds come from `default_thresholds`."""
    path = os.path.join(workspace, WORKSPACE_CONFIG_NAME)
    if not _resolve_inside(path, workspace):
        raise ConfigError(path, 1, "it is a symlink to a file outside the workspace; replace it with a regular file")
    document = _load_document(path)
    config = _convert_document(path, document, WorkspaceConfig)
    threads = []
    for index, thread in enumerate(config.threads):
        is_valid = "\0" not in thread.path and not has_invalid_name(thread.path)
        resolved = _resolve_inside(os.path.join(workspace, thread.path), workspace) if is_valid else None
        if resolved is None:
            line = _find_line(document, ["threads", index, "path"])
            raise ConfigError(path, line, f"thread path {thread.path!r} is outside the workspace")
        threads.append(msgspec.structs.replace(thread, path=resolved))
    names = _remove_null_values(document).get("thresholds", ())
    overrides = {name: getattr(config.thresholds, name) for name in names}
    thresholds = msgspec.structs.replace(default_thresholds, **overrides)
    return msgspec.structs.replace(config, thresholds=thresholds, threads=tuple(threads))


def _resolve_inside(path: str, workspace: str) -> str | None:
    """Return `path` with its symlinks resolved, or None if that is outside `workspace`."""
    if is_remote_path(path, (workspace,)):
        return None
    return resolved if is_within(resolved := os.path.realpath(path), workspace) else None


def _load_document(path: str) -> Any:
    try:
        content = read_file_bytes(path, MAX_CONFIG_BYTES)
        if not content:
            return {}
        text = decode_text(path, content)
    except UnreadableFileError as error:
        raise ConfigError(path, 1, error.cause.en) from error

    from ruamel.yaml import YAML
    from ruamel.yaml.tokens import AliasToken

    try:
        if "&" in text and sum(isinstance(token, AliasToken) for token in YAML().scan(text)) > MAX_ALIAS_COUNT:
            raise ValueError(f"more than {MAX_ALIAS_COUNT} aliases; write the values out")
        document = YAML().load(text)
    except RecursionError as error:
        raise ConfigError(path, 1, "the YAML is nested too deeply") from error
    except Exception as error:  # For some tags and keys, ruamel.yaml raises built-in errors.
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ConfigError(path, mark.line + 1 if mark else 1, f"invalid YAML: {redact_secrets(cause)}") from error
    return {} if document is None else document


def _convert_document[T: msgspec.Struct](path: str, document: Any, schema: type[T]) -> T:
    try:
        return msgspec.convert(_remove_null_values(document), schema, strict=False)
    except msgspec.ValidationError as error:
        cause, keys = split_validation_error(error)
        if unknown := re.search(r"unknown field `(.*)`", cause, re.DOTALL):
            is_user_key = not keys and unknown[1] in UserConfig.__struct_fields__
            cause = f"allowed only in {get_user_config_path()}" if is_user_key else "unknown key; correct or remove it"
            keys.append(unknown[1])
        prefix = ".".join(map(str, keys)) or "top level"
        raise ConfigError(path, _find_line(document, keys), f"{prefix}: {cause}") from error


def _remove_null_values(node: Any, depth: int = 4) -> Any:
    """Return plain containers without null values, so that a key whose entries are commented out is unset."""
    if isinstance(node, float):
        return float(node)
    if depth and isinstance(node, dict):
        return {key: _remove_null_values(value, depth - 1) for key, value in node.items() if value is not None}
    if depth and isinstance(node, list):
        return [_remove_null_values(item, depth - 1) for item in node if item is not None]
    return node


def _find_line(document: Any, keys: list[str | int]) -> int:
    line, node = 1, document
    for key in keys:
        try:
            line, node = node.lc.data[key][0] + 1, node[key]
        except AttributeError, LookupError, TypeError:
            break
    return line
