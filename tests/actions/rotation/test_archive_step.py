"""Archives, as the `archive` commands present them."""

import itertools
import json
import random
import shutil
from pathlib import Path

import pytest

from tests.support.commands import run_command
from tests.support.rotation import create_thread
from threadkeeper.storage import archive_search


def list_archives():
    return json.loads(run_command("archive", "list", "--json").stdout)["archives"]


def search_archives(*arguments):
    return json.loads(run_command("archive", "search", "--json", *arguments).stdout)["matches"]


def test_deleted_thread_is_restored_with_its_directory(workspace):
    thread = create_thread(workspace)
    attachment = thread.path.with_suffix("") / "tool-results" / "输出 1.txt"
    attachment.parent.mkdir(parents=True)
    attachment.write_bytes(b"x" * 100_000)
    expected = {path: (path.read_bytes(), int(path.stat().st_mtime)) for path in (thread.path, attachment)}
    run_command("rotate", "--yes")
    [archive] = list_archives()
    assert archive["size_bytes"] == sum(len(content) for content, _ in expected.values()) > 10 * archive["stored_bytes"]
    assert all(path.stat().st_mode & 0o077 == 0 for path in [Path(archive["path"]), *Path(archive["path"]).iterdir()])
    assert "still exist" in run_command("archive", "restore", archive["id"], "--yes", exit_code=2).output

    thread.path.unlink()
    shutil.rmtree(thread.path.with_suffix(""))
    run_command("archive", "restore", archive["id"], "--yes")
    assert {path: (path.read_bytes(), int(path.stat().st_mtime)) for path in expected} == expected


def test_damaged_archive_is_reported_and_restores_nothing(workspace, home):
    thread = create_thread(workspace)
    run_command("rotate", "--yes")
    path = Path(list_archives()[0]["path"], "0.zst")
    path.write_bytes(path.read_bytes()[:-20])
    assert "damaged" in run_command("archive", "restore", thread.id, "--to", home / "out", "--yes", exit_code=2).output
    assert not [path for path in (home / "out").rglob("*") if path.is_file()]


def test_undo_keeps_the_archive_and_the_next_rotation_reuses_it(workspace):
    create_thread(workspace)
    run_command("rotate", "--yes")
    archives = list_archives()
    run_command("undo", "--yes")
    run_command("rotate", "--yes")
    assert list_archives() == archives


def test_search_finds_messages_and_tool_output_without_secrets(workspace):
    secret = "ghp_" + "A1b2" * 9
    thread = create_thread(workspace)
    line = thread.add_exchange('部署地址是 "Staging-7"\n第二行')
    thread.add_shell_command("env", f"DEPLOY_REGION=eu\n{secret}\n\x1b[31m")
    run_command("rotate", "--yes")

    [match] = search_archives('是 "staging-7"', "--thread", thread.id[-12:])
    assert (match["path"], match["line"], match["quote"]) == (str(thread.path), line, '部署地址是 "Staging-7" 第二行')
    output = run_command("archive", "search", "deploy_region").stdout
    assert "DEPLOY_REGION=eu [REDACTED] \\x1b[31m" in output
    assert not search_archives(secret[:12])


@pytest.mark.parametrize("seed", range(20))
def test_search_in_chunks_equals_search_at_once(seed, monkeypatch):
    monkeypatch.setattr(archive_search, "WINDOW_BYTES", 8)
    generator = random.Random(seed)
    content = b"".join(generator.choices([b"NEEDLE", b"need", b"\n", b"x" * 30], k=200))
    offsets = [0, *sorted(generator.sample(range(1, len(content)), 40)), len(content)]
    chunks = [content[start:end] for start, end in itertools.pairwise(offsets)]
    windows = list(archive_search.find_windows(chunks, {b"needle"}))
    assert windows == list(archive_search.find_windows([content], {b"needle"}))
    assert [line for line, _ in windows] == [n for n, text in enumerate(content.split(b"\n"), 1) if b"NEEDLE" in text]
