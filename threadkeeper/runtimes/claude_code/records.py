"""The parts of Claude Code's transcript records that threadkeeper reads."""

import msgspec
from msgspec import Raw, Struct

from threadkeeper.runtimes.shared.transcripts.jsonl import Count, Milliseconds

SYNTHETIC_MODEL = "<synthetic>"
"""The model of a reply that the CLI wrote itself, such as an API error."""


class Usage(Struct):
    input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    output_tokens: Count | None = None

    @property
    def uncached_tokens(self) -> int:
        return (self.input_tokens or 0) + (self.cache_creation_input_tokens or 0)

    @property
    def context_tokens(self) -> int:
        return self.uncached_tokens + (self.cache_read_input_tokens or 0) + (self.output_tokens or 0)


class ContentBlock(Struct):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    tool_use_id: str | None = None
    content: Raw = Raw()
    is_error: bool | None = None


type Content = str | list[ContentBlock] | None


class ApiMessage(Struct):
    content: Content = None
    model: str | None = None
    usage: Usage | None = None


class Origin(Struct):
    kind: str | None = None


class CallResult(Struct, rename="camel"):
    is_answered: bool | None = None
    is_aborted: bool | None = None
    usage: Usage | None = None


class Attachment(Struct, rename="camel"):
    type: str | None = None
    prompt: Content = None
    command_mode: str | None = None
    origin: Origin | None = None
    is_meta: bool | None = None
    source: Raw = Raw()
    came: CallResult | None = None


class CompactMetadata(Struct, rename="camel"):
    trigger: str | None = None
    pre_tokens: Count | None = None
    post_tokens: Count | None = None
    duration_ms: Milliseconds | None = None


class Record(Struct, rename="camel"):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    prompt_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    prompt_source: str | None = None
    requested_model: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | None = None
    message: ApiMessage | None = None
    attachment: Attachment | None = None
    compact_metadata: CompactMetadata | None = None
    content: Raw = Raw()
    forked_from: Raw = Raw()
    plan_content: Raw = Raw()

    @property
    def is_model_reply(self) -> bool:
        is_synthetic = self.is_api_error_message or not self.message or self.message.model == SYNTHETIC_MODEL
        return self.type == "assistant" and not (is_synthetic or self.is_sidechain)


RECORD_DECODER = msgspec.json.Decoder(Record)


def list_texts(content: Content) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block.text for block in content or () if block.type == "text" and block.text]
