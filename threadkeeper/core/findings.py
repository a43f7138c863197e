"""Findings, their evidence and the description of their fixes."""

import hashlib
from typing import Literal

from msgspec import Struct

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import LineRange, Scope, Statement
from threadkeeper.core.redaction import redact_secrets

type Severity = Literal["warning", "hint"]
type FindingKind = Literal[
    "unpersisted-commitment",
    "superseded-rule",
    "thread-size",
    "compaction-cost",
    "shadowed-setting",
    "conflicting-rules",
    "unloaded-rule",
    "expired-rule",
    "stale-reference",
    "duplicate-rule",
]
"""Most severe first."""

ID_LENGTH = 5
MAX_QUOTE_LENGTH = 400
# No 0, 1, i, l or o: users type IDs on phones.
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_ID_DIGITS = "23456789"


class Evidence(Struct, frozen=True):
    """Construct it with `build_evidence`, which redacts the quote."""

    path: str
    line: int
    quote: str
    translation: str = ""
    """The Chinese form of a `quote` that describes a record in threadkeeper's own words."""

    @property
    def text(self) -> Text:
        return Text(self.quote, self.translation or self.quote)


class RemoveStatement(Struct, frozen=True, tag=True, kw_only=True):
    """Delete one of `statements`, which correspond to the first evidence items."""

    statements: tuple[Statement, ...]
    outdated_index: int | None = 0
    """The statement to delete. None if the user must choose."""


class RemoveCopies(Struct, frozen=True, tag=True, kw_only=True):
    """Delete the inclusive line ranges `copies`, each of which repeats the range `original` of the same file."""

    path: str
    original: LineRange
    copies: tuple[LineRange, ...]
    checksum: str
    """`compute_range_checksum` of `original` and `copies`."""


class ReplaceText(Struct, frozen=True, tag=True, kw_only=True):
    """Replace `old_text` with `new_text` on one line of a file."""

    path: str
    line: int
    old_text: str
    new_text: str


class PersistLesson(Struct, frozen=True, tag=True, kw_only=True):
    """Write `text` to a file that all of `runtimes` load, and close the commitments."""

    commitment_ids: tuple[str, ...]
    text: str
    runtimes: tuple[str, ...]
    scope: Scope = "project"
    replaces: Statement | None = None
    """The rule that the lesson overturns."""
    is_group: bool = False
    """It was said in a group chat, so it must go to a file that loads there."""


class RotateThread(Struct, frozen=True, tag=True, kw_only=True):
    runtime: str
    thread_id: str


type Fix = RemoveStatement | RemoveCopies | ReplaceText | PersistLesson | RotateThread


class Finding(Struct, frozen=True, kw_only=True):
    id: str
    kind: FindingKind
    severity: Severity
    workspace: str
    message: Text
    evidence: tuple[Evidence, ...]
    fix: Fix | None = None
    advice: Text | None = None
    """What the user can do, if there is no `fix`."""
    principal: str | None = None
    """Whose thread or words it concerns. None if it concerns files only."""
    thread_ids: tuple[str, ...] = ()
    is_trusted: bool = True
    """False if it derives from a transcript that the workspace's config named."""
    occurred_at: float = 0.0
    """When the commitment was last said, or the thread last written."""
    details: dict[str, str | int | float | bool | None] = {}
    """Figures for `--json`, `show` and the report."""


def build_evidence(path: str, line: int, text: str) -> Evidence:
    quote = " ".join(redact_secrets(text).split())
    return Evidence(path, line, quote if len(quote) <= MAX_QUOTE_LENGTH else quote[: MAX_QUOTE_LENGTH - 1] + "…")


def compute_short_id(*identity: str) -> str:
    """Return a short ID such as `k3f9x`.

    For a finding, `identity` is its kind and text with `shorten_path` paths and no line numbers, so that the ID
    survives edits elsewhere in the file and is the same in every clone.
    """
    number = int.from_bytes(hashlib.blake2b("\0".join(identity).encode(errors="replace"), digest_size=8).digest())
    # A letter and then a digit: an ID is never a word, and YAML never reads it as a number.
    characters = []
    for alphabet in (_ID_LETTERS, _ID_DIGITS, *[_ID_LETTERS + _ID_DIGITS] * (ID_LENGTH - 2)):
        number, index = divmod(number, len(alphabet))
        characters.append(alphabet[index])
    return "".join(characters)


def compute_range_checksum(text: str, *line_ranges: LineRange) -> str:
    lines = text.split("\n")
    content = "\0".join("\n".join(lines[first - 1 : last]) for first, last in line_ranges)
    return hashlib.blake2b(content.encode(), digest_size=16).hexdigest()


def format_fix_command(finding: Finding, keep: int | None = None) -> str | None:
    """Return the command that fixes `finding`, or None if it has no automatic fix."""
    if finding.fix is None:
        return None
    if isinstance(finding.fix, RemoveStatement) and finding.fix.outdated_index is None:
        return f"threadkeeper fix {finding.id} --keep {keep or 'N'}"
    return f"threadkeeper fix {finding.id}"
