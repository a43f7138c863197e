"""Adds values to the user's config. Only the lines of the changed top-level keys are rewritten, with their comments."""

import io
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from threadkeeper.core.errors import ConfigError
from threadkeeper.core.text_files import detect_newline

type Addition = list[Any] | dict[str, Any]


def extend_config(path: str, text: str, additions: Mapping[str, Addition]) -> str:
    """Return the valid config `text` with each list of `additions` appended to its key, and each mapping merged."""
    newline = detect_newline(text)
    for key, addition in additions.items():
        document = YAML().load(text) or {}
        expected = {**document, key: _merge_values(YAML(typ="safe").load(text or "{}") or {}, key, addition)[key]}
        lines = io.StringIO(text, newline="").readlines()
        start, end = _find_section(document, key, lines)
        before = "".join(lines[:start])
        try:
            section = _rewrite_section("".join(lines[start:end]).replace("\r\n", "\n"), key, addition)
            separator = newline if before and not before.endswith("\n") else ""
            text = before + separator + section.replace("\n", newline) + "".join(lines[end:])
            is_correct = dict(YAML().load(text)) == expected
        except YAMLError:
            is_correct = False
        if not is_correct:
            raise ConfigError(path, start + 1, f"this layout cannot be edited safely; add {key}: {addition} by hand")
    return text


def _find_section(document: Any, key: str, lines: list[str]) -> tuple[int, int]:
    """Return the line range of `key` without the comments that follow it, or an empty range at the end."""
    if key not in document:
        return len(lines), len(lines)
    start = document.lc.key(key)[0]
    later_starts = [line for name in document if (line := document.lc.key(name)[0]) > start]
    end = min(later_starts, default=len(lines))
    while lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return start, end


def _rewrite_section(section: str, key: str, addition: Addition) -> str:
    indentation = re.search(r"^( *)[^\s#]", section.partition("\n")[2], re.MULTILINE)
    offset = len(indentation[1]) if indentation else 2
    yaml, stream = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width, yaml.default_flow_style = True, 4096, False
    yaml.indent(mapping=offset or 2, sequence=offset + 2, offset=offset)
    yaml.dump(_merge_values(yaml.load(section) or {}, key, addition), stream)
    return stream.getvalue()


def _merge_values(document: Any, key: str, addition: Addition) -> Any:
    if document.get(key) is None:
        document[key] = addition
    elif isinstance(addition, list):
        document[key].extend(addition)
    else:
        document[key].update(addition)
    return document
