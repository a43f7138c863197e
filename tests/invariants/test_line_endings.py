"""A file with CR line endings gives the result of the same file with LF, and keeps its endings."""

import shutil

from tests.cli.test_sample_workspace import SAMPLE_DIRECTORY
from tests.support.commands import collect_findings, run_command
from tests.support.instructions import write_files
from tests.support.memory import get_notes_file
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.core.notes import Note
from threadkeeper.memory.files import NoteFile

SCOPED_RULES = "---\npaths: web/**\n---\n- Use yarn.\n\n```\n@example.md\n```\n\n@docs/missing.md\n"


def test_findings_and_fixes_equal_those_of_the_clean_files(home, monkeypatch):
    copy = shutil.copytree(SAMPLE_DIRECTORY, home / "tea")
    monkeypatch.chdir(copy)
    write_files(copy, {".claude/rules/web.md": SCOPED_RULES})
    clean_contents = {path: path.read_bytes() for path in copy.rglob("*.md")}
    results = []
    for ending in (b"\n", b"\r"):
        contents = {path: content.replace(b"\n", ending) for path, content in clean_contents.items()}
        for path, content in contents.items():
            path.write_bytes(content)
        findings = collect_findings("--no-model")
        fixed_ids = [item["id"] for item in findings if item["kind"] in ("superseded-rule", "expired-rule")]
        assert fixed_ids
        previews = [run_command("fix", finding_id, "--yes").stdout.partition("Done")[0] for finding_id in fixed_ids]
        fixed_contents = [path.read_bytes().split(ending) for path in contents]
        results.append(([(item["id"], item["evidence"]) for item in findings], previews, fixed_contents))
        for _ in fixed_ids:
            run_command("undo", "--yes")
        assert {path: path.read_bytes() for path in contents} == contents
    assert results[0] == results[1]


def test_transcript_is_reported_with_the_cause(workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Fix the build.", "Fixed.")
    thread.path.write_bytes(thread.path.read_bytes().replace(b"\n", b"\r"))
    assert "its line endings are CR" in run_command("status").output


def test_notes_are_read_and_extended_as_in_the_clean_file():
    project = "/work/shop"
    path = get_notes_file(project)
    path.parent.mkdir(parents=True)
    results = []
    for ending in (b"\n", b"\r"):
        path.write_bytes(b"## Notes\n\n- Use pnpm.\n- Deploy on Mondays.\n".replace(b"\n", ending))
        file = NoteFile(project)
        assert [note.text for note in file.notes.values()] == ["Use pnpm.", "Deploy on Mondays."]
        file.save_note(Note(id="n0000000001", text="Prices are in cents.", project=project, principal="local"))
        results.append(file.build_content(file.list_changes()).split(ending))
    assert results[0] == results[1]
