"""The parts of Gemini CLI's operation log that threadkeeper reads."""

import msgspec
from msgspec import Raw, Struct

from threadkeeper.runtimes.shared.transcripts.jsonl import Count

SESSION_CONTEXT_TAG = "<session_context>"
SUMMARY_TAG = "<state_snapshot>"
_IGNORED_PREFIXES = ("/", "?", SESSION_CONTEXT_TAG, "<hook_context>")


class Part(Struct, rename="camel"):
    text: str = ""
    thought: bool | None = None
    function_response: Raw = Raw()


type Content = str | Part | list[Part | str] | None


class Tokens(Struct):
    input: Count = 0
    """Includes cached tokens."""
    output: Count = 0


class ToolCall(Struct):
    id: str = ""
    name: str = ""
    status: str = ""
    args: Raw = Raw(b"{}")
    result: Raw = Raw()


class Record(Struct, rename="camel"):
    """A header, a message, an operation on earlier messages, or a whole thread in the single-document format."""

    session_id: str | None = None
    start_time: str | None = None
    last_updated: str | None = None
    kind: str | None = None
    messages: list[Record] | None = None

    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    tokens: Tokens | None = None
    tool_calls: list[ToolCall] | None = None

    update: Record | None = msgspec.field(default=None, name="$set")
    patch: Raw = msgspec.field(default=Raw(), name="$patch")
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")

    @property
    def text(self) -> str:
        return join_texts(self.content)

    @property
    def context_tokens(self) -> int:
        return self.tokens.input + self.tokens.output if self.tokens else 0

    @property
    def is_tool_result(self) -> bool:
        return any(part.function_response for part in _list_parts(self.content))

    @property
    def is_session_context(self) -> bool:
        return self.type == "user" and self.text.startswith(SESSION_CONTEXT_TAG)

    @property
    def is_resumable(self) -> bool:
        """Gemini CLI never resumes a file without such a message, and deletes it at its next start."""
        text = self.text.strip()
        if self.type == "user":
            return bool(text) and not text.startswith(_IGNORED_PREFIXES)
        return self.type == "gemini" and bool(text or self.tool_calls)


RECORD_DECODER = msgspec.json.Decoder(Record)


def join_texts(content: Content) -> str:
    return "\n".join(part.text for part in _list_parts(content) if part.text and not part.thought)


def _list_parts(content: Content) -> list[Part]:
    items = content if isinstance(content, list) else [content or ""]
    return [Part(item) if isinstance(item, str) else item for item in items]
