"""Keeps the secrets of instruction files out of the result cache."""

from msgspec.structs import replace

from threadkeeper.core.instructions import Statement
from threadkeeper.core.redaction import PLACEHOLDER, redact_secrets
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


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
