"""Edits JSON text by splicing. All other characters stay, and removing what was added restores the text exactly."""

import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.json_syntax import JsonMember, JsonNode, parse_json_nodes
from threadkeeper.core.text_files import FileEdit, build_text_edit, decode_text, detect_newline, read_file_bytes

type KeyPath = Sequence[str | int]

# Follows the opening bracket of a container that was empty before an insertion. It distinguishes the container from
# those that an insertion created, which are the only ones that pruning removes.
_RETAIN_MARKER = " "
_TRAILING_COMMENTS = re.compile(r"(?:[ \t]*/\*.*?\*/)*(?:[ \t]*//[^\r\n]*)?")
_LINE_COMMENT_END = re.compile(r"//[^\n]*+\n\s*+\Z")
_LINE_END = re.compile(r"[ \t]*,?[ \t]*\r?\n")
_WHITESPACE = " \t\r\n"


class JsonDocument:
    """The text of the file `path`. A blank text has the value `{}`. Errors are UnreadableFileError."""

    def __init__(self, path: str, text: str, *, allow_json5: bool = False) -> None:
        self.path = path
        self._allow_json5 = allow_json5
        self._load_text(text)

    @property
    def value(self) -> Any:
        return self._root.value

    def get_value(self, keys: KeyPath, default: Any = None) -> Any:
        nodes = self._find_nodes(keys)
        return nodes[-1].value if len(nodes) > len(keys) else default

    def get_line(self, keys: KeyPath) -> int:
        """Return the line on which the value at `keys` starts, or its nearest existing parent."""
        return self.text.count("\n", 0, self._find_nodes(keys)[-1].start) + 1

    def set_value(self, keys: KeyPath, value: Any) -> None:
        """Replace or add the value at `keys`, and create the missing parent objects."""
        nodes = self._find_nodes(keys)
        node, missing_keys = nodes[-1], keys[len(nodes) - 1 :]
        for key in reversed(missing_keys[1:]):
            value = {key: value}
        if missing_keys:
            self._require_type(keys[: len(nodes) - 1], node, dict)
            self._insert_member(node, missing_keys[0], value)
        elif node.value != value or type(node.value) is not type(value):
            indent = self._get_indent(node.start) if "\n" in self.text.strip() else None
            self._apply_splices((node.start, node.end, self._format_value(value, indent)))

    def append_value(self, keys: KeyPath, value: Any) -> None:
        """Append `value` to the array at `keys`, which is created if it is missing."""
        nodes = self._find_nodes(keys)
        if len(nodes) > len(keys):
            self._require_type(keys, nodes[-1], list)
            self._insert_member(nodes[-1], None, value)
        else:
            self.set_value(keys, [value])

    def remove_value(self, keys: KeyPath, *, prune: bool = False) -> None:
        """Remove the value at `keys`, if there is one.

        With `prune`, a parent that would become empty goes too, unless it was empty before the insertion.
        Pruning the root leaves a blank text.
        """
        nodes = self._find_nodes(keys)
        if len(nodes) <= len(keys):
            return
        for parent, key in reversed(list(zip(nodes, keys, strict=False))):
            member = next(member for member in reversed(parent.members) if member.key == key)
            if not (prune and self._is_prunable(parent)):
                self._remove_member(parent, member)
                return
        self._load_text(self.text[: self._root.start] + self.text[self._root.end :].removeprefix(self._newline))

    def _load_text(self, text: str) -> None:
        self.text = text
        self._newline = detect_newline(text)
        try:
            is_blank = not text.strip()
            self._root = JsonNode({}, 0, 0) if is_blank else parse_json_nodes(text, allow_json5=self._allow_json5)
        except json.JSONDecodeError as error:
            cause = f"line {error.lineno} is not valid JSON ({error.msg}); correct it and try again"
            raise UnreadableFileError(self.path, cause) from error

    def _find_nodes(self, keys: KeyPath) -> list[JsonNode]:
        """Return the root and the node at each existing prefix of `keys`. Of duplicate keys, the last counts."""
        nodes = [self._root]
        for key in keys:
            child = next((member.node for member in reversed(nodes[-1].members) if member.key == key), None)
            if child is None:
                break
            nodes.append(child)
        return nodes

    def _require_type(self, keys: KeyPath, node: JsonNode, expected_type: type) -> None:
        if not isinstance(node.value, expected_type):
            name = ".".join(map(str, keys)) or "the top level"
            expected = "an object" if expected_type is dict else "an array"
            raise UnreadableFileError(self.path, f"{name} on line {self.get_line(keys)} must be {expected}; correct it")

    def _insert_member(self, parent: JsonNode, key: str | int | None, value: Any) -> None:
        prefix = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
        if parent.start == parent.end:
            self._load_text(self.text + self._format_value({key: value}, "") + self._newline)
        elif not parent.members:
            outer_indent = self._get_indent(parent.start)
            indent = outer_indent + self._get_indent_unit()
            body = f"{self._newline}{indent}{prefix}{self._format_value(value, indent)}{self._newline}{outer_indent}"
            self._apply_splices((parent.start + 1, parent.start + 1, _RETAIN_MARKER + body))
        else:
            self._insert_after_member(parent.members[-1], prefix, value)

    def _insert_after_member(self, last: JsonMember, prefix: str, value: Any) -> None:
        offset = last.node.end if last.comma is None else last.comma + 1
        if "\n" in self.text[self._skip_whitespace_backwards(last.start) : last.start]:
            comments = _TRAILING_COMMENTS.match(self.text, offset)
            offset = comments.end() if comments else offset
            indent = self._get_indent(last.start)
            member = f"{self._newline}{indent}{prefix}{self._format_value(value, indent)}"
        else:
            member = f" {prefix}{self._format_value(value, None)}"
        if last.comma is None:
            self._apply_splices((last.node.end, last.node.end, ","), (offset, offset, member))
        else:
            self._apply_splices((offset, offset, f"{member},"))

    def _remove_member(self, parent: JsonNode, member: JsonMember) -> None:
        start, end = self._skip_whitespace_backwards(member.start), member.node.end
        if len(parent.members) == 1 and start == parent.start + 1 and member.comma is None:
            closing_gap = self._newline + self._get_indent(parent.start)
            end += len(closing_gap) * self.text.startswith(closing_gap, end)
        elif _LINE_COMMENT_END.search(self.text, 0, member.start) and not _LINE_END.match(self.text, end):
            start = member.start  # What follows the member on its line must not join a line comment.
        comma = member.comma
        if comma is None and len(parent.members) > 1:
            comma = parent.members[-2].comma
        splices = [(start, end, "")] + ([] if comma is None else [(comma, comma + 1, "")])
        self._apply_splices(*sorted(splices))

    def _is_prunable(self, node: JsonNode) -> bool:
        if len(node.members) != 1 or self.text.startswith(_RETAIN_MARKER, node.start + 1):
            return False
        start, end = (0, len(self.text)) if node is self._root else (node.start, node.end)
        has_comment = "/" in self.text[start : node.members[0].start] + self.text[node.members[0].node.end : end]
        return not has_comment

    def _apply_splices(self, *splices: tuple[int, int, str]) -> None:
        """Apply the replacements, which are in ascending order of offset."""
        text = self.text
        for start, end, replacement in reversed(splices):
            text = text[:start] + replacement + text[end:]
        self._load_text(text)

    def _format_value(self, value: Any, indent: str | None) -> str:
        """Return `value` on one line if `indent` is None, else with its continuation lines at `indent`."""
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        text = json.dumps(value, ensure_ascii=False, indent=self._get_indent_unit())
        return text.replace("\n", self._newline + indent)

    def _get_indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _get_indent_unit(self) -> str:
        return (self._root.members and self._get_indent(self._root.members[0].start)) or "  "

    def _skip_whitespace_backwards(self, offset: int) -> int:
        return len(self.text[:offset].rstrip(_WHITESPACE))


def load_json_document(path: str, *, allow_json5: bool = False) -> JsonDocument:
    """A missing file gives a blank document."""
    return JsonDocument(path, decode_text(path, read_file_bytes(path) or b""), allow_json5=allow_json5)


def plan_json_edit(path: str, edit: Callable[[JsonDocument], None], *, allow_json5: bool = False) -> list[FileEdit]:
    """Return the edit of `path` that `edit` describes, if any. A file that an edit created is deleted once pruned."""
    before = read_file_bytes(path)
    text = decode_text(path, before or b"")
    # An extra newline records that a blank file existed, so that pruning restores it and does not delete it.
    newline = detect_newline(text)
    initial_text = text + newline if before is not None and not text.strip() else text
    document = JsonDocument(path, initial_text, allow_json5=allow_json5)
    edit(document)
    if document.text == initial_text:
        return []
    if not document.text and not os.path.islink(path):
        return [FileEdit(path, before, None)]
    new_text = document.text if document.text.strip() else document.text.removesuffix(newline)
    return [build_text_edit(path, before, new_text)]
