"""Turns a rule into one line of Markdown that has no effect beyond its own text."""

import re

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import escape_control_characters
from threadkeeper.core.markdown.paragraphs import CODE_SPAN

_BULLET_PATTERN = re.compile(r"^(?:[-*+] )+")
_BLOCK_MARKER_PATTERN = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>|<]|\[[ xX]\]|\[[^\]]*\]:|[-*_=+ ]+$))")
_INLINE_MARKUP_PATTERN = re.compile(
    rf"(?P<code>{CODE_SPAN})|(?<![A-Za-z0-9])(?P<reference>@[^\s`，。；]*[^\s`，。；.,;:!?)])"
    r"|(?P<markup>\\(?=[`<~])|`|<(?=!--|/?(?:del|s|strike)>)|~(?=~)|(?<=~)~)"
)


def escape_rule(rule: str) -> str:
    """Return `rule` on one line, with `@path` imports in code spans and with comment and block markers escaped."""
    line = _BULLET_PATTERN.sub("", escape_control_characters(" ".join(rule.split())))
    if not any(character.isalnum() for character in line):
        raise ThreadkeeperError("The rule has no words. Pass its wording with --text.")
    line = _INLINE_MARKUP_PATTERN.sub(_escape_inline_markup, line)
    return _BLOCK_MARKER_PATTERN.sub(lambda match: match[0] + "\\", line, count=1)


def _escape_inline_markup(match: re.Match[str]) -> str:
    if match["reference"]:
        # Adjacent backticks would merge into one delimiter, and a backslash would escape the opening one.
        before = " " if match.string[match.start() - 1 : match.start()] in ("`", "\\") else ""
        after = " " if match.string.startswith("`", match.end()) else ""
        return f"{before}`{match[0]}`{after}"
    if match["markup"] == "<":
        return "&lt;"
    return match["code"] or "\\" + match[0]
