"""Parses JSON, and optionally JSON5 (which includes JSONC), into nodes that record their positions."""

import json
import re
from typing import Any, NamedTuple

MAX_NESTING_DEPTH = 200

_STRICT_GAP = re.compile(r"[ \t\r\n]*")
_JSON5_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRICT_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|true|false|null|-?\d[\d.eE+-]*')
_JSON5_SCALAR = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\w$.+-]+""", re.DOTALL)
_JSON5_ESCAPE = re.compile(r"""\\(x[0-9a-fA-F]{2}|\r\n|.)|\"""", re.DOTALL)
_JSON5_ESCAPES = {"\n": "", "\r": "", "\r\n": "", "v": r"\u000b", "0": r"\u0000"}


class JsonNode(NamedTuple):
    """A value at `text[start:end]`. Only objects and arrays have members."""

    value: Any
    start: int
    end: int
    members: tuple[JsonMember, ...] = ()


class JsonMember(NamedTuple):
    """An object's property or an array's element. `start` includes the key; `comma` is the offset of the next comma."""

    key: str | int
    start: int
    node: JsonNode
    comma: int | None


def parse_json_nodes(text: str, *, allow_json5: bool = False) -> JsonNode:
    """Return the root node of `text`. Raise `json.JSONDecodeError` if it is invalid."""
    parser = _Parser(text, allow_json5)
    root = parser.parse_value(parser.skip_gap(0), 0)
    if (end := parser.skip_gap(root.end)) < len(text):
        raise json.JSONDecodeError("unexpected text after the value", text, end)
    return root


class _Parser:
    def __init__(self, text: str, allow_json5: bool) -> None:
        self.text = text
        self.allow_json5 = allow_json5

    def skip_gap(self, offset: int) -> int:
        match = (_JSON5_GAP if self.allow_json5 else _STRICT_GAP).match(self.text, offset)
        return match.end() if match else offset

    def parse_value(self, offset: int, depth: int) -> JsonNode:
        if depth > MAX_NESTING_DEPTH:
            raise json.JSONDecodeError(f"nesting exceeds {MAX_NESTING_DEPTH} levels", self.text, offset)
        if self.text.startswith(("{", "["), offset):
            return self._parse_container(offset, depth)
        token = self._match_scalar(offset, "a value")
        return JsonNode(self._decode_scalar(token), offset, token.end())

    def _parse_container(self, start: int, depth: int) -> JsonNode:
        is_object = self.text[start] == "{"
        closer = "}" if is_object else "]"
        members: list[JsonMember] = []
        offset = self.skip_gap(start + 1)
        while not self.text.startswith(closer, offset):
            if members and members[-1].comma is None:
                raise json.JSONDecodeError(f"expected ',' or '{closer}'", self.text, offset)
            key, value_offset = self._parse_key(offset) if is_object else (len(members), offset)
            node = self.parse_value(value_offset, depth + 1)
            end = self.skip_gap(node.end)
            has_comma = self.text.startswith(",", end)
            members.append(JsonMember(key, offset, node, end if has_comma else None))
            offset = self.skip_gap(end + has_comma)
        if members and (comma := members[-1].comma) is not None and not self.allow_json5:
            raise json.JSONDecodeError("trailing comma", self.text, comma)
        values = {member.key: member.node.value for member in members}
        return JsonNode(values if is_object else list(values.values()), start, offset + 1, tuple(members))

    def _parse_key(self, offset: int) -> tuple[str | int, int]:
        token = self._match_scalar(offset, "a key")
        is_quoted = token[0][0] in "\"'"
        if not (is_quoted or self.allow_json5):
            raise json.JSONDecodeError("expected a key", self.text, offset)
        colon = self.skip_gap(token.end())
        if not self.text.startswith(":", colon):
            raise json.JSONDecodeError("expected ':'", self.text, colon)
        return self._decode_scalar(token) if is_quoted else token[0], self.skip_gap(colon + 1)

    def _match_scalar(self, offset: int, expected: str) -> re.Match[str]:
        if token := (_JSON5_SCALAR if self.allow_json5 else _STRICT_SCALAR).match(self.text, offset):
            return token
        raise json.JSONDecodeError(f"expected {expected}", self.text, offset)

    def _decode_scalar(self, token: re.Match[str]) -> Any:
        try:
            return _decode_json5_scalar(token[0]) if self.allow_json5 else json.loads(token[0])
        except ValueError as error:
            raise json.JSONDecodeError("invalid value", self.text, token.start()) from error


def _decode_json5_scalar(token: str) -> Any:
    if token[0] in "\"'":
        return json.loads(f'"{_JSON5_ESCAPE.sub(_convert_json5_escape, token[1:-1])}"', strict=False)
    if token in ("true", "false", "null"):
        return json.loads(token)
    return int(token, 0) if re.fullmatch(r"[+-]?(?:\d+|0[xX]\w+)", token) else float(token)


def _convert_json5_escape(match: re.Match[str]) -> str:
    escape = match[1] or '"'
    if escape in '"\\/bfnrtu':
        return f"\\{escape}"
    return f"\\u00{escape[1:]}" if len(escape) == 3 else _JSON5_ESCAPES.get(escape, escape)
