"""Verified lessons as examples for fine-tuning."""

from threadkeeper.core.formatting import is_chinese_text
from threadkeeper.core.notes import Note
from threadkeeper.core.principals import is_owner
from threadkeeper.memory import thresholds
from threadkeeper.memory.phrases import remove_frame


def is_verified(note: Note, owners: tuple[str, ...]) -> bool:
    is_confirmed = note.is_edited or len(note.mentions) > 1 or note.confidence >= thresholds.VERIFIED_CONFIDENCE
    return note.state == "active" and bool(note.mentions) and is_confirmed and is_owner(note.principal, owners)


def build_training_example(note: Note) -> dict[str, object]:
    """Return the chat format: what the user last said, and the lesson that the agent should take from it."""
    prefix = "记住了：" if is_chinese_text(note.text) else "Noted: "
    return {
        "messages": [
            {"role": "user", "content": note.mentions[-1].quote},
            {"role": "assistant", "content": prefix + remove_frame(note.text)},
        ],
        "id": note.id,
        "text": note.text,
        "kind": note.kind,
        "sources": [{"path": source.path, "line": source.line, "quote": source.quote} for source in note.sources],
    }
