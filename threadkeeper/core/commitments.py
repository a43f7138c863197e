"""Durable items found in conversations. All their text is redacted."""

import hashlib
from typing import Literal

from msgspec import Struct

from threadkeeper.core.formatting import is_chinese_text
from threadkeeper.core.instructions import Statement
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import FileWrite, Role

type CommitmentState = Literal["open", "persisted", "retracted", "forgotten"]
type CommitmentKind = Literal["instruction", "promise"]
"""`instruction`: the user stated a rule, correction or fact. `promise`: only the agent's reply states the item."""


class Citation(Struct, frozen=True, kw_only=True):
    path: str
    line: int
    quote: str
    thread_id: str
    message_id: str
    timestamp: float
    role: Role


class Occurrence(Struct, frozen=True, kw_only=True):
    """What one exchange said about a commitment."""

    request_id: str
    """The ID of the exchange's user message."""
    runtime: str
    thread_id: str
    timestamp: float
    ended_at: float = 0.0
    """The time of the exchange's last reply."""
    kind: CommitmentKind
    confidence: float
    sentences: tuple[str, ...]
    """The user's durable sentences, or for a `promise` the complaint that caused it."""
    promise: str = ""
    """The agent's sentence, if it says what the agent will do or has saved."""
    citations: tuple[Citation, ...]
    is_save_claimed: bool = False
    """The agent claimed to have saved the item, which is detected without the model."""
    is_repetition: bool = False
    """The user's wording shows that they have said it before."""
    is_recalled: bool = False
    """The agent replied that it already had the item."""
    is_group: bool = False
    writes: tuple[FileWrite, ...] = ()
    """The writes of the exchange that could have saved the item."""
    is_adjudicated: bool = False
    rule: str = ""
    """The adjudicator's self-contained wording."""

    @property
    def claims(self) -> tuple[str, ...]:
        """The texts that a file must state."""
        return self.sentences if self.kind == "instruction" else (self.promise,)

    @property
    def claim_text(self) -> str:
        return " ".join(self.claims)

    @property
    def quoted_text(self) -> str:
        return format_lesson(self.sentences, self.promise)

    @property
    def text(self) -> str:
        """The lesson, on one line."""
        return self.rule or self.quoted_text


class Retraction(Struct, frozen=True, kw_only=True):
    """A user message that may withdraw something. The detector decides what it withdraws."""

    request_id: str
    thread_id: str
    principal: str
    is_trusted: bool
    timestamp: float
    text: str
    previous_request_id: str | None
    is_objection: bool = False
    """The message may withdraw the previous one, although its wording does not say what it withdraws."""


class Commitment(Struct, frozen=True, kw_only=True):
    """One durable item of one principal in one project, however often it was said."""

    id: str
    finding_id: str
    family_id: str
    """Shared, like `finding_id`, by the commitments that state one preference in several projects."""
    project: str
    principal: str
    is_trusted: bool = True
    state: CommitmentState = "open"
    occurrences: tuple[Occurrence, ...]
    """Oldest first, and never empty."""
    persisted_at: float | None = None
    """When a loaded file was first seen to state it."""
    overturned_rule: str = ""
    """The hash of a contradicting rule that was found to be older than the commitment."""

    @property
    def is_group(self) -> bool:
        """Whether any occurrence was in a group chat, where an owner-only file does not load."""
        return any(occurrence.is_group for occurrence in self.occurrences)

    @property
    def representative(self) -> Occurrence:
        """The occurrence that supplies the lesson: the most confident one, and among those the most detailed."""
        return max(self.occurrences, key=lambda item: (round(item.confidence, 1), bool(item.rule), len(item.text)))

    @property
    def text(self) -> str:
        return self.representative.text

    @property
    def kind(self) -> CommitmentKind:
        return self.representative.kind

    @property
    def confidence(self) -> float:
        return max(occurrence.confidence for occurrence in self.occurrences)

    @property
    def citations(self) -> tuple[Citation, ...]:
        """One for each cited message, oldest first."""
        return tuple({item.message_id: item for each in self.occurrences for item in each.citations}.values())

    @property
    def thread_ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(occurrence.thread_id for occurrence in self.occurrences))

    @property
    def request_ids(self) -> tuple[str, ...]:
        return tuple(occurrence.request_id for occurrence in self.occurrences)

    @property
    def is_save_claimed(self) -> bool:
        return any(occurrence.is_save_claimed for occurrence in self.occurrences)

    @property
    def last_said_at(self) -> float:
        return self.occurrences[-1].timestamp

    @property
    def speaker_key(self) -> tuple[str, str, bool]:
        """Equal for commitments that may merge with or supersede each other. Each unknown principal is its thread."""
        thread_id = self.occurrences[0].thread_id if self.principal == UNKNOWN_PRINCIPAL else ""
        return self.principal, thread_id, self.is_trusted


class Assessment(Struct, frozen=True, kw_only=True):
    """How a commitment stands against the instruction files. It holds no text of the conversation."""

    commitment_id: str
    state: CommitmentState
    missing_runtimes: tuple[str, ...] = ()
    """The runtimes that must load the lesson and do not."""
    stating_rule: Statement | None = None
    stated_claims: tuple[int, ...] = ()
    """The indexes of the representative's claims that a file states, if it does not state all."""
    is_disputed: bool = False
    """The user's next message may have withdrawn it."""
    is_partial: bool = False
    """A file states a claim, or a part of one."""
    similar_rule: Statement | None = None
    """A statement that probably says the same."""
    contradicting_rule: Statement | None = None
    is_rule_older: bool = False
    """`contradicting_rule` predates the commitment, which therefore overturns it."""
    is_recurring: bool = False
    """The user said it again after `stating_rule` was written."""
    loaded_paths: tuple[str, ...] = ()
    """The paths among the commitment's writes that load."""


def normalize_text(text: str) -> str:
    """Return the case-folded letters and digits of `text`, which markup and line wrapping do not change."""
    return "".join(filter(str.isalnum, text.casefold().replace("&lt;", "")))


def hash_text(text: str) -> str:
    return hashlib.blake2b(normalize_text(text).encode(), digest_size=16).hexdigest()


def format_lesson(sentences: tuple[str, ...], promise: str) -> str:
    """Return the user's `sentences`, and with a `promise` both quotes, framed in the user's language."""
    request = " ".join(sentences)
    if not promise:
        return request
    if is_chinese_text(request or promise):
        return f"用户说：“{request}” 助手答应：“{promise}”" if request else f"助手答应：“{promise}”"
    return f'The user said: "{request}" The agent agreed: "{promise}"' if request else f'The agent agreed: "{promise}"'
