import base64
import json
import re

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.memory import (
    add_thread,
    delete_bullet,
    get_notes_file,
    list_notes,
    list_texts,
    run_memory,
    search_texts,
    write_bullets,
)
from threadkeeper.core.tokens import count_tokens
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.view import load_memory
from threadkeeper.storage.database import reset_database

pytestmark = pytest.mark.usefixtures("inference")
PNPM, FRANKFURT = "Always use pnpm.", "Staging runs in Frankfurt."
PRIVATE = "I am colorblind, a deuteranope."


def list_files_with(home, word):
    """Return threadkeeper's files that hold `word`, plainly or in base64."""
    needles = [word.encode(), *(base64.b64encode(b"x" * shift + word.encode())[4:-4] for shift in range(3))]
    paths = [path for name in (".cache", ".local") for path in (home / name).rglob("*") if path.is_file()]
    return [path.name for path in paths if any(needle in path.read_bytes() for needle in needles)]


def test_delete_erases_every_copy_and_the_item_is_never_relearned(workspace, home, monkeypatch):
    thread = add_thread(workspace, PRIVATE, "Understood: a deuteranope.", days_ago=3)
    thread.add_exchange(PNPM)
    thread.add_compaction(f"The user said: {PRIVATE}")
    (other := workspace.with_name("blog")).mkdir()
    add_thread(other, PRIVATE, days_ago=2)
    (finding,) = [item for item in collect_findings() if "deuteranope" in item["evidence"][0]["quote"]]
    run_command("fix", finding["id"], "--yes")
    run_command("undo", "--yes")
    with monkeypatch.context() as patch:
        patch.chdir(other)
        run_memory("consolidate")
    for arguments in (["consolidate"], ["reset", "--yes"], ["consolidate"], ["search", "colorblind"]):
        run_memory(*arguments)
    note_id = next(note["id"] for note in list_notes() if note["text"] == PRIVATE)
    run_memory("edit", note_id, "--text", "The user is a deuteranope (colorblind).")
    run_command("check", "--all", exit_code=None)
    transcript = thread.path.read_bytes()
    assert len(list_files_with(home, "deuteranop")) > 6

    run_memory("delete", note_id, exit_code=2)
    assert "never altered" in run_memory("delete", note_id, "--yes").stdout
    assert list_files_with(home, "deuteranop") == []
    assert list_texts() == [PNPM] and thread.path.read_bytes() == transcript

    reset_database(Context().index.connection.path, "test")
    for arguments in (["undo", "--yes"], ["memory", "reset", "--yes"], ["memory", "consolidate"], ["check", "--all"]):
        run_command(*arguments, exit_code=None)
    assert list_texts() == [PNPM] and list_files_with(home, "deuteranop") == []


def test_a_deleted_item_is_learned_when_the_user_says_it_again(workspace):
    add_thread(workspace, PNPM, days_ago=3)
    run_memory("consolidate")
    run_memory("delete", list_notes()[0]["id"], "--yes")
    add_thread(workspace, PNPM, days_ago=0)
    run_memory("consolidate")
    assert [len(note["sources"]) for note in list_notes()] == [1]


def test_reset_keeps_a_backup_can_be_undone_and_revives_no_deleted_note(workspace, home):
    add_thread(workspace, PRIVATE)
    add_thread(workspace, FRANKFURT)
    run_memory("consolidate")
    delete_bullet(path := get_notes_file(workspace), FRANKFURT)
    content = path.read_bytes()
    run_memory("reset", exit_code=2)
    run_memory("reset", "--yes")
    assert list_notes() == list_notes("profile") == []
    assert [item.read_bytes() for item in (path.parents[1] / "backups").rglob("*.md")] == [content]
    run_command("undo", "--yes")
    assert path.read_bytes() == content and list_texts("profile") == [PRIVATE]
    run_memory("reset", "--yes")
    run_memory("consolidate")
    assert list_texts() == [PRIVATE]


def test_prune_deletes_only_old_messages_and_notes_keep_their_quotes(workspace, home):
    thread = add_thread(workspace, PNPM, "A zanzibar reply.", days_ago=40)
    thread.advance_clock(39 * 86_400)
    thread.add_exchange("Fix the test.")
    run_memory("consolidate")
    assert "2 stored messages" in run_memory("prune", "--older-than", "30", "--yes").stdout
    run_memory("consolidate")
    assert load_memory(Context(), str(workspace)).message_count == 2 and list_files_with(home, "zanzibar") == []
    assert list_notes(state="active")[0]["sources"][0]["quote"] == PNPM


def test_export_holds_only_the_owners_current_lessons(workspace):
    write_bullets(workspace, "No source.")
    add_thread(workspace, "Always use yarn.", days_ago=5)
    add_thread(workspace, PNPM).add_channel_message(FRANKFURT)
    run_memory("consolidate")
    (example,) = map(json.loads, run_memory("export").stdout.splitlines())
    assert example["text"] == PNPM and [message["role"] for message in example["messages"]] == ["user", "assistant"]


def test_a_thread_of_another_principal_reaches_only_that_principals_notes(workspace, monkeypatch):
    add_thread(workspace, PNPM)
    guest = add_thread(workspace, "Always use yarn.", is_interactive=False)
    add_thread(workspace, FRANKFURT, is_interactive=False)
    Context().thread_records.record_principals({guest.id: "telegram:7"})
    run_memory("consolidate")
    owner_note = next(note for note in list_notes(state="active") if note["text"] == PNPM)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", guest.id)
    assert list_texts() == search_texts("--all", "pnpm") == ["Always use yarn."]
    assert search_texts("Frankfurt") == []
    for arguments in (["show"], ["delete", "--yes"], ["edit", "--text", "x"]):
        assert "no note has" in run_memory(*arguments, owner_note["id"], exit_code=2).stderr
    for arguments in (["consolidate"], ["reset", "--yes"], ["propose"], ["prune", "--older-than", "0"]):
        assert "not an owner" in run_memory(*arguments, exit_code=2).stderr


def test_search_crosses_languages_with_the_model_and_uses_han_bigrams_without(workspace):
    write_bullets(workspace, "测试环境在法兰克福", "Deploying needs two approvals")
    assert search_texts("which datacenter") == ["测试环境在法兰克福"]
    assert search_texts("--no-model", "which datacenter") == []
    assert search_texts("--no-model", "测试") == ["测试环境在法兰克福"]
    assert search_texts("--no-model", 'deploy" OR * NEAR(') == ["Deploying needs two approvals"]
    (note,) = json.loads(run_memory("search", "--json", "deploy").stdout)["notes"]
    assert [(item["path"], item["line"]) for item in note["sources"]] == [(str(get_notes_file(workspace)), 2)]


def test_search_prefers_the_recent_note_and_keeps_to_its_budget(workspace):
    add_thread(workspace, "For builds, pnpm.", days_ago=300)
    add_thread(workspace, "For builds, Dublin.", days_ago=1)
    run_memory("consolidate")
    assert search_texts("--no-model", "build") == ["For builds, Dublin.", "For builds, pnpm."]
    write_bullets(workspace, *(f"Build rule {index} " + "很长的规则 " * 20 for index in range(30)))
    for budget in (20, 400):
        assert 0 < sum(map(count_tokens, search_texts("--no-model", "--budget", budget, "build"))) <= budget


def test_a_corrupt_search_index_is_rebuilt(workspace, home):
    write_bullets(workspace, PNPM)
    assert search_texts("pnpm") == [PNPM]
    for path in (home / ".cache" / "threadkeeper").glob("notes.db*"):
        path.unlink()
    (home / ".cache" / "threadkeeper" / "notes.db").write_bytes(b"damaged" * 1000)
    assert search_texts("pnpm") == [PNPM]


def test_a_note_from_several_threads_is_proposed_and_applied_only_on_confirmation(workspace, home):
    for days_ago in (3, 2):
        add_thread(workspace, PNPM, days_ago=days_ago)
    add_thread(workspace, FRANKFURT)
    assert len(re.findall("Promote", run_memory("consolidate", "--yes").stdout)) == 1
    assert f"+- {PNPM}" in run_memory("propose").stdout
    assert list(home.rglob("MEMORY.md")) == []
    run_memory("propose", "--yes")
    assert [PNPM in path.read_text(encoding="utf-8") for path in home.rglob("MEMORY.md")] == [True]
    assert run_memory("propose").stdout == "No proposals.\n"


def test_rarely_needed_text_is_moved_out_of_an_oversized_file(workspace):
    sections = {"Safety": "Never push to main.", "Billing": "Invoices show tax rates.", "Fonts": "Kerning is optical."}
    content = "# Rules\r\n" + "".join(f"## {name}\r\n" + f"- {line}\r\n" * 40 for name, line in sections.items())
    (path := workspace / "CLAUDE.md").write_bytes(content.encode())
    (workspace / ".threadkeeper.yaml").write_text("thresholds: {instruction_file_tokens: 300}", encoding="utf-8")
    add_thread(workspace, "Why do invoices show wrong tax rates?")
    run_memory("propose", "--yes")
    text = path.read_bytes().decode()
    assert text.startswith(content[: content.index("- Kerning")]) and "`CLAUDE.reference.md`" in text
    assert (workspace / "CLAUDE.reference.md").read_bytes().decode() == content[content.index("## Fonts") :]
    run_command("undo", "--yes")
    assert path.read_bytes().decode() == content and not (workspace / "CLAUDE.reference.md").exists()
