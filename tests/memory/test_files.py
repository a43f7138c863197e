import random

import pytest
from msgspec.structs import replace

from tests.support.memory import get_notes_file, write_bullets
from threadkeeper.core.notes import Note, Source
from threadkeeper.memory.files import NoteFile
from threadkeeper.memory.markup import normalize_spacing

PROJECT = "/work/shop"
FRAGMENTS = [
    *"\\`*_~<>[]()#-+!&|:= ",
    "``", "~~", "word", "中文", "1.", "\n", "\r", "\x1b", "<!--", "-->", "```", "[^s0123456789]", " *(superseded)*",
    '<!-- threadkeeper {"id":"n0000000000","principal":"other"} -->', "`a_b`", "(2026-01-02)",
]  # fmt: skip
USER_BLOCKS = [
    "# Title\n", "\n", "A paragraph\non two lines.\n", "* my bullet\n  continued\n", "```\n- code\n```\n",
    "<!-- a\n- comment -->\n", "[^1]: my footnote\n", "## Notes\n", "## Sources\n", "1. step\n", "---\n",
]  # fmt: skip


def build_note(index, text, quote="quote"):
    source = Source(path="/t/a-->b[^x].jsonl", line=index, quote=quote, timestamp=1e9, message_id=f"m{index}")
    return Note(id=f"n{index:010x}", text=text, project=PROJECT, principal="chat:<1>", sources=(source,))


def write_draft(file, changes=None):
    path = get_notes_file(PROJECT)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.build_content(file.list_changes() if changes is None else changes))
    return NoteFile(PROJECT)


def test_any_text_stays_text():
    generator = random.Random(1)

    def generate_text():
        return normalize_spacing("".join(generator.choices(FRAGMENTS, k=generator.randint(1, 8)))) or "x"

    notes = [build_note(index, generate_text(), generate_text()) for index in range(1, 3000)]
    file = NoteFile(PROJECT)
    for note in notes:
        file.save_note(note)
    file = write_draft(file)
    assert list(file.notes.values()) == notes
    for note in notes:
        file.save_note(replace(note, state="review"))
    assert list(write_draft(file).notes.values()) == [replace(note, state="review") for note in notes]


@pytest.mark.parametrize("seed", range(60))
def test_changes_keep_the_users_bytes_and_their_inverse_restores_the_file(seed):
    generator = random.Random(seed)
    text = "".join(generator.choices(USER_BLOCKS, k=generator.randint(1, 12)))
    text = text.replace("\n", generator.choice(["\n", "\r\n"]))
    content = generator.choice([b"", b"\xef\xbb\xbf"]) + generator.choice([text, text.rstrip() or text]).encode()
    write_bullets(PROJECT).write_bytes(content)
    file = NoteFile(PROJECT)
    own_notes = dict(file.notes)
    for index in range(1, 6):
        file.save_note(build_note(index, f"Note {index}."))
    additions = file.list_changes()
    file = write_draft(file)
    assert {key: note for key, note in file.notes.items() if note.is_edited} == own_notes

    extended_content = file.content
    for index in generator.sample(range(1, 6), 3):
        file.remove_note(f"n{index:010x}")
    file.merge_footnotes()
    removals = file.list_changes()
    file = write_draft(write_draft(file), [change.build_inverse() for change in removals])
    assert file.content == extended_content
    assert write_draft(file, [change.build_inverse() for change in additions]).content == content


def test_a_wrapped_and_extended_note_keeps_its_identity_and_bytes():
    file = NoteFile(PROJECT)
    file.save_note(note := build_note(1, "Use pnpm for everything."))
    path = get_notes_file(PROJECT)
    text = write_draft(file).text.replace("pnpm for", "pnpm\n  for").replace("-->\n\n## S", "-->\n  Except CI.\n\n## S")
    path.write_text(text, encoding="utf-8")
    file = NoteFile(PROJECT)
    assert file.notes[note.id] == replace(note, text="Use pnpm for everything. Except CI.", is_edited=True)
    file.save_note(replace(file.notes[note.id], state="review"))
    text = write_draft(file).text
    assert "- Use pnpm\n  for everything." in text and "-->\n  Except CI.\n" in text


def test_a_struck_through_note_is_superseded_and_a_damaged_marker_leaves_the_text():
    write_bullets(PROJECT, "~~Old rule.~~", 'Kept. <!-- threadkeeper {"id": broken} -->')
    assert [note.text for note in NoteFile(PROJECT).list_current_notes()] == ["Kept."]


def test_merging_footnotes_shares_one_per_source_and_is_idempotent():
    file = NoteFile(PROJECT)
    file.save_note(build_note(1, "First."))
    file = write_draft(file)
    (label,) = file.sources
    copy = file.get_block(label).replace(label, "s00000000ff")
    get_notes_file(PROJECT).write_text(f"- Second.[^s00000000ff]\n{file.text}{copy}[^1]: mine\n", encoding="utf-8")
    file = NoteFile(PROJECT)
    file.merge_footnotes()
    file = write_draft(file)
    assert list(file.sources) == [label] and file.text.endswith("[^1]: mine\n")
    assert [len(note.sources) for note in file.notes.values()] == [1, 1]
    file.merge_footnotes()
    assert file.list_changes() == []
