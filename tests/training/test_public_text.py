import json
import shutil
import subprocess

import pytest

from training.chat_logs import Exchange, parse_exchanges
from training.public_text import RealPair, RealPassage, load_real_pairs, load_real_passages
from training.repositories import clone_repositories, find_git_directories, read_repository_file

REPO = "owner/shop"
CHAT_LOG = """\
_**User**_

修好了。以后都用 pnpm

---

_**Assistant**_

<think>Which lockfile?</think>
```sh
pnpm install
```
Done. I'll use pnpm from now on.
"""
RULES = """\
# Git

Never:
- Commit to `main`
- Force push

# Setup

- Install with **npm**
- Install with pnpm
"""


@pytest.fixture
def remote_url(tmp_path):
    """The base URL of a directory that holds REPO, whose chat log has CRLF line endings."""
    directory = tmp_path / "remote" / REPO
    directory.mkdir(parents=True)
    (directory / "log.md").write_text(CHAT_LOG, encoding="utf-8", newline="\r\n")
    (directory / "CLAUDE.md").write_text(RULES, encoding="utf-8")
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=Add files"]):
        subprocess.run(["git", *arguments], cwd=directory, check=True)
    return (tmp_path / "remote").as_uri()


@pytest.fixture
def clones_directory(tmp_path, remote_url):
    assert clone_repositories([REPO], tmp_path / "clones", remote_url) == []
    return tmp_path / "clones"


def write_labels(directory, file_name, *entries):
    """Write `entries` to a label file, and return the loaders' keyword arguments."""
    lines = [json.dumps({"repo": REPO, "commit": "HEAD"} | entry) + "\n" for entry in entries]
    (directory / file_name).write_text("".join(lines), encoding="utf-8")
    return {"data_directory": directory, "cache_directory": directory / "cache"}


def test_failed_clone_is_reported_and_leaves_no_git_directory(tmp_path, remote_url):
    clones_directory = tmp_path / "clones"
    assert clone_repositories(["owner/deleted", REPO], clones_directory, remote_url) == ["owner/deleted"]
    assert find_git_directories(clones_directory, "owner/deleted") == []
    assert read_repository_file(clones_directory, REPO, "HEAD", "log.md") == CHAT_LOG


def test_passage_offsets_count_characters_of_the_prose(tmp_path, clones_directory):
    entry = {"path": "log.md", "format": "specstory", "passages": [[0, "user", 4, 13, 1], [0, "reply", 0, 5, 0]]}
    options = write_labels(tmp_path, "real_passages.jsonl", entry)
    reply = "Done. I'll use pnpm from now on."
    assert load_real_passages(clones_directory, **options) == [
        RealPassage(REPO, "user", "以后都用 pnpm", "修好了。以后都用 pnpm", 1.0, reply),
        RealPassage(REPO, "reply", "Done.", "修好了。以后都用 pnpm", 0.0, reply),
    ]


def test_missing_source_is_skipped_until_it_is_cloned_and_then_cached(tmp_path, remote_url):
    clones_directory = tmp_path / "clones"
    entry = {"path": "log.md", "format": "specstory", "passages": [[0, "user", 0, 3, 0]]}
    options = write_labels(tmp_path, "real_passages.jsonl", entry)
    assert load_real_passages(clones_directory, **options) == []

    clone_repositories([REPO], clones_directory, remote_url)
    passages = load_real_passages(clones_directory, **options)
    assert [passage.text for passage in passages] == ["修好了"]

    shutil.move(clones_directory, tmp_path / "moved")
    assert load_real_passages(clones_directory, **options) == passages
    assert (tmp_path / "cache" / ".gitignore").read_text(encoding="utf-8") == "*\n"


def test_pairs_have_their_heading_and_lead_in(tmp_path, clones_directory):
    entry = {"path": "CLAUDE.md", "pairs": [[9, 10, "conflict"]], "partners": [[5, "same", "Do not force push"]]}
    labelled_pair, partner_pair = load_real_pairs(clones_directory, **write_labels(tmp_path, "real_rules.jsonl", entry))
    assert labelled_pair == RealPair(REPO, "[Setup] Install with npm", "[Setup] Install with pnpm", "conflict")
    assert partner_pair.first == "[Git › Never] Force push"
    assert partner_pair.second in {"[Git] Do not force push", "[Setup] Do not force push"}


def test_claude_exchanges_exclude_text_that_the_runtime_wrote():
    def format_record(role, content, **flags):
        return json.dumps({"type": role, "message": {"content": content}} | flags)

    lines = [
        format_record("user", "<command-name>/clear</command-name>"),
        format_record("user", "Use tabs<system-reminder>Be brief</system-reminder>"),
        format_record("assistant", [{"type": "text", "text": "Checking."}, {"type": "tool_use"}]),
        format_record("user", [{"type": "tool_result"}]),
        format_record("user", "Search the tests", isSidechain=True),
        format_record("assistant", "Done."),
        '{"type": "user", "mess',
    ]
    assert parse_exchanges("\n".join(lines), "claude") == [Exchange("Use tabs", "Checking.\n\nDone.")]


def test_unknown_log_format_is_rejected():
    with pytest.raises(ValueError, match="log_format"):
        parse_exchanges("", "html")
