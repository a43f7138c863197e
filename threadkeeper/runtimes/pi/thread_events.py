"""Reads the events of a pi transcript."""

from threadkeeper.runtimes.pi.prompts import extract_typed_text
from threadkeeper.runtimes.shared.transcripts.entries import EntryMessage
from threadkeeper.runtimes.shared.transcripts.entry_events import EntryParser


class TranscriptParser(EntryParser):
    def parse_prompt(self, message: EntryMessage) -> tuple[str, str | None]:
        return extract_typed_text(message.text), None
