"""Removes, replaces and adds statements by splicing the original text, so that every other character is preserved.

Each operation generates candidate texts, least invasive first, and returns the first in which the other statements
parse as before.
"""

import re

from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.formatting import is_chinese_text
from threadkeeper.core.instructions import InstructionFile, LineRange, Statement
from threadkeeper.core.markdown.blocks import Document
from threadkeeper.core.markdown.escaping import escape_rule
from threadkeeper.core.markdown.insertion import generate_insertions, is_general_statement
from threadkeeper.core.markdown.paragraphs import LABEL_PATTERN
from threadkeeper.core.markdown.removal import delete_lines, generate_removals
from threadkeeper.core.markdown.statements import normalize_title, read_statements

_PLACEHOLDER = "Placeholder\ue000."
_MARKUP_PATTERN = re.compile(r"[\s*]+")


class _ParsedText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.document = Document(text)
        self.statements = read_statements(
            self.document, InstructionFile(path="", text=text, layer="project", runtimes=())
        )

    def find_statement(self, statement: Statement) -> Statement:
        """Return the current form of `statement`, which may have moved since it was parsed."""
        matches = [other for other in self.statements if other.text == statement.text]
        exact_matches = [other for other in matches if other.start == statement.start]
        context = (statement.headings, statement.lead_ins)
        matches = exact_matches or [other for other in matches if (other.headings, other.lead_ins) == context]
        if len(matches) != 1:
            raise ConflictError(f"{statement.path}:{statement.line} has changed. Run `threadkeeper check` again.")
        return matches[0]

    def delete_blocks(self, first_line: int, end_line: int) -> _ParsedText | None:
        """Return the text without a 0-based, half-open line range, or None if another statement would change."""
        remaining = [other for other in self.statements if not first_line < other.line <= end_line]
        result = _ParsedText(delete_lines(self.document, first_line, end_line))
        actual, expected = (
            _summarize_statements(items, with_lead_ins=True) for items in (result.statements, remaining)
        )
        return result if actual == expected else None


def remove_statement(text: str, statement: Statement) -> str:
    """Return `text` without `statement`, and without its bullet or line if nothing else is on it.

    The children of a removed list item move up one level. Other items keep their numbers.
    Raise ConflictError if `text` no longer has the statement.
    """
    parsed = _ParsedText(text)
    target = parsed.find_statement(statement)
    remaining = [other for other in parsed.statements if other is not target]
    with_lead_ins = not target.is_lead_in
    expected = _summarize_statements(remaining, with_lead_ins=with_lead_ins)
    for candidate in generate_removals(parsed.document, target):
        statements = _ParsedText(candidate).statements
        if _summarize_statements(statements, with_lead_ins=with_lead_ins) == expected:
            return candidate
    raise ThreadkeeperError(
        f"Removing {statement.path}:{statement.line} would change the text around it. Edit the file directly."
    )


def remove_line_range(text: str, lines: LineRange) -> str:
    """Return `text` without the blocks in `lines`, except the headings and lead-ins that later statements need."""
    parsed = _ParsedText(text)
    first_line, end_line = lines[0] - 1, lines[1]
    if result := parsed.delete_blocks(first_line, end_line):
        return result.text
    for block in reversed(parsed.document.blocks):
        if first_line <= block.first_line < end_line:
            # A table's header includes the delimiter row.
            parsed = parsed.delete_blocks(block.first_line, block.end_line + (block.kind == "header")) or parsed
    if parsed.text == text:
        raise ThreadkeeperError(
            f"Removing lines {lines[0]}-{lines[1]} would change the text around them. Edit the file directly."
        )
    return parsed.text


def replace_statement(text: str, statement: Statement, rule: str) -> str:
    """Return `text` with `rule` instead of `statement`.

    The rule takes the statement's position, unless a lead-in or a table would change its meaning there.
    """
    parsed = _ParsedText(text)
    target = parsed.find_statement(statement)
    is_unconditional = not (target.lead_ins or target.is_lead_in or target.is_obsolete or target.is_example)
    if not is_unconditional or target.text.count("**") % 2:
        return append_rule(remove_statement(text, statement), rule)
    line = escape_rule(rule)
    has_successor = any(
        other.block_line == target.block_line and other.start > target.start for other in parsed.statements
    )
    if has_successor and not line.endswith(tuple(".!?。！？")):
        line += "。" if is_chinese_text(line) else "."
    if has_successor and line[-1].isascii() and not text[target.end].isspace():
        line += " "
    return text[: target.start] + line + text[target.end :]


def append_rule(text: str, rule: str) -> str:
    """Return `text` with `rule` as one more list item, in the file's style, where it applies without conditions."""
    line = escape_rule(rule)
    parsed = _ParsedText(text)
    expected = _summarize_statements(parsed.statements, with_lead_ins=True)
    heading = "通用规则" if is_chinese_text(text or rule) else "General rules"
    for before, after in generate_insertions(parsed.document, parsed.statements, heading):
        candidate = _ParsedText(before + _PLACEHOLDER + after)
        added = [statement for statement in candidate.statements if statement.start == len(before)]
        others = [statement for statement in candidate.statements if statement.start != len(before)]
        is_general = added and added[0].text == _PLACEHOLDER and is_general_statement(added[0], candidate.document)
        if is_general and _summarize_statements(others, with_lead_ins=True) == expected:
            return before + line + after
    raise ThreadkeeperError("The file has no position where a new rule would apply. Choose another file with --to.")


def _summarize_statements(statements: list[Statement], *, with_lead_ins: bool) -> list[tuple[object, str]]:
    """Return the text under each consecutive context. Sentence boundaries and emphasis do not affect the result."""
    groups: list[tuple[object, list[str]]] = []
    for statement in statements:
        # A label stays with the rest of its paragraph, as the start of a sentence or as a lead-in.
        label = LABEL_PATTERN.match(statement.text)
        lead_ins = (*statement.lead_ins, normalize_title(label[0])) if label else statement.lead_ins
        marks = (lead_ins, statement.is_obsolete, statement.is_example) if with_lead_ins else ()
        context = (statement.headings, statement.form == "command", marks)
        if not groups or groups[-1][0] != context:
            groups.append((context, []))
        groups[-1][1].append(_MARKUP_PATTERN.sub("", statement.text[label.end() if label else 0 :]))
    return [(context, "".join(texts)) for context, texts in groups]
