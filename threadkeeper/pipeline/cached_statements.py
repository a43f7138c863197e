"""Caches the statements of instruction files, and keeps their secrets out of the result cache."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from threadkeeper.core.instructions import InstructionFile, Statement
from threadkeeper.core.redaction import PLACEHOLDER, redact_secrets
from threadkeeper.storage.result_cache import ResultCache

if TYPE_CHECKING:
    from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


def load_statements(file: InstructionFile, cache: ResultCache | None) -> list[Statement]:
    """Return the statements of `file`. With `cache`, it is parsed only if it changed or a title holds a secret."""
    if cache is None:
        return _parse_file(file)
    parsed: list[Statement] = []

    def build_entry() -> list[Statement] | None:
        parsed.extend(_parse_file(file))
        return _omit_source_texts(file, parsed)

    inputs = replace(file, modified_at=0.0)
    entry = cache.get_or_compute(f"statements:{file.path}", inputs, list[Statement] | None, build_entry)  # type: ignore[arg-type]
    if parsed or entry is None:
        return parsed or _parse_file(file)
    return [item if item.text else replace(item, text=_get_source_text(file, item)) for item in entry]


def _parse_file(file: InstructionFile) -> list[Statement]:
    from threadkeeper.core.markdown.statements import parse_statements

    return parse_statements(file)


def _get_source_text(file: InstructionFile, statement: Statement) -> str:
    return " ".join(file.text[statement.start : statement.end].split())


def _omit_source_texts(file: InstructionFile, statements: list[Statement]) -> list[Statement] | None:
    """Empty each text that its offsets reproduce, which spares its redaction. Return None if a secret remains."""
    entry = [replace(item, text="") if item.text == _get_source_text(file, item) else item for item in statements]
    titles = "\n".join(dict.fromkeys(text for item in entry for text in (*item.headings, *item.lead_ins)))
    remainder = (item for item in entry if item.text or item.comment)
    has_secret = redact_secrets(titles) != titles or any(redact_statement(item) is not item for item in remainder)
    return None if has_secret else entry


def redact_statement(statement: Statement) -> Statement:
    """Reduce a statement that holds a secret to its location."""
    texts = (statement.text, statement.comment, *statement.headings, *statement.lead_ins)
    if all(redact_secrets(text) == text for text in (*texts, f"{statement.contextual_text} {statement.comment}")):
        return statement
    return replace(statement, text=PLACEHOLDER, headings=(), lead_ins=(), comment="")


def restore_statement(snapshot: WorkspaceSnapshot, statement: Statement) -> Statement:
    """Invert `redact_statement`. The files of `snapshot` are parsed only for a statement that was reduced."""
    if statement.text != PLACEHOLDER:
        return statement
    return next(item for item in snapshot.statements if (item.path, item.start) == (statement.path, statement.start))
