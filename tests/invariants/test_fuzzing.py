"""Seeded mutations of valid input give a result or an expected error, never a crash."""

import contextlib
import json
import random
from pathlib import Path

import pytest

from tests.support.markdown import generate_markdown, parse_text
from threadkeeper.core.config import Thresholds
from threadkeeper.core.config_files import load_user_config, load_workspace_config
from threadkeeper.core.errors import ConfigError, ThreadkeeperError
from threadkeeper.core.json_document import JsonDocument
from threadkeeper.core.markdown.editing import append_rule, remove_statement, replace_statement
from threadkeeper.core.patches import apply_inverse_patch, format_unified_diff
from threadkeeper.core.paths import get_user_config_path
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.text_files import FileEdit
from threadkeeper.pipeline.check import run_check
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.shared.transcripts.shell_writes import find_shell_writes

TRIAL_COUNT = 40
SAMPLE_DIRECTORY = Path(__file__).parents[1] / "runtimes" / "samples"
FRAGMENTS = [
    *"\n\r\t \0\x0c\x85\u2028\ufeff\"'`\\{}[]<>|:,#*&!-~@$=%?/。“",
    *("\r\n", "- ", "```", "<!--", "-->", "null", "-1", "1e999", "9" * 30, "\\ud800", "\\u0000", "!!set ", "&a ", "*a"),
    *("<<: ", "? ", "!!binary ", "2026-13-45", "0x", "~nobody/", "\\x"),
]
CONFIG = """\
thresholds: {thread_size_mb: 1.5, compaction_count: 2}
threads:
  - runtime: codex
    path: "threads/a.jsonl"
suppress:
  - {kind: duplicate-rule, path: docs/*}
"""
USER_CONFIG = """\
exclude: ["~/private", vendor]
owners: [4242]
bookmarks:
  - json: "~/bridge.json"
    thread_path: ["*", id]
"""
SETTINGS = '{\n  // Comment\n  "hooks": {"Stop": [{"command": "a"}, 1.5]},\n  "env": {"A": "b\\n"},\n}\n'
SCRIPT = (
    "cd ~/docs && cat <<'EOF' | tee -a \"a b.md\"\n- Rule.\nEOF\nbash -c 'echo x >> $HOME/c.md'; sed -i -e 's/a/b/' d"
)


def mutate_text(generator, text):
    for _ in range(generator.randint(1, 4)):
        start, source = generator.randrange(len(text) + 1), generator.randrange(len(text) + 1)
        inserted = generator.choice(["", text[source : source + 20], *generator.sample(FRAGMENTS, 3)])
        text = text[:start] + inserted + text[start + generator.choice([0, 0, 1, 8]) :]
    return text


def mutate_value(generator, value):
    """Replace one value, at any depth, with one of another type or range."""
    if isinstance(value, dict | list) and value and generator.random() < 0.85:
        key = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutate_value(generator, value[key])
        return value
    return generator.choice([None, True, -1, 10**30, 1e308, "", "\0", "\ud800", "../x", "0001-01-01", [], [[]], {}])


def check_markdown(generator, workspace):
    text = mutate_text(generator, generate_markdown(generator))
    statements = parse_text(text)
    assert all(0 <= item.start < item.end <= len(text) for item in statements)
    with contextlib.suppress(ThreadkeeperError):
        rule = mutate_text(generator, "Use the new tool.")
        assert len(append_rule(text, rule)) > len(text)
        for statement in generator.sample(statements, min(len(statements), 1)):
            assert len(remove_statement(text, statement)) < len(text)
            replace_statement(text, statement, rule)


def check_json_document(generator, workspace):
    with contextlib.suppress(ThreadkeeperError):
        document = JsonDocument("settings.json", mutate_text(generator, SETTINGS), allow_json5=True)
        document.append_value(("hooks", "Stop"), {"command": "b"})
        assert document.get_value(("hooks", "Stop"))[-1] == {"command": "b"}
        document.remove_value(("hooks", "Stop", 0), prune=True)


def check_shell_writes(generator, workspace):
    assert all(write.path for write in find_shell_writes(mutate_text(generator, SCRIPT), str(workspace), 1))


def check_redaction(generator, workspace):
    token = "ghp_" + "aB3dE6gH9j" * 3
    before, after = (mutate_text(generator, 'password: "hunter2" key=a://b:c@d') for _ in range(2))
    assert token not in redact_secrets(f"{before} {token} {after}")


def check_configs(generator, workspace):
    (workspace / ".threadkeeper.yaml").write_bytes(mutate_text(generator, CONFIG).encode())
    get_user_config_path().parent.mkdir(parents=True, exist_ok=True)
    get_user_config_path().write_bytes(mutate_text(generator, USER_CONFIG).encode())
    with contextlib.suppress(ThreadkeeperError):
        load_workspace_config(str(workspace), Thresholds())
    with contextlib.suppress(ThreadkeeperError):
        load_user_config().is_excluded(str(workspace))


def check_patches(generator, workspace):
    before = generate_markdown(generator)
    after = mutate_text(generator, before)
    edit = FileEdit("CLAUDE.md", before.encode(), after.encode())
    format_unified_diff(edit)
    with contextlib.suppress(ThreadkeeperError):
        assert b"A later line." in apply_inverse_patch(edit, b"A later line.\n" + edit.after)


@pytest.mark.parametrize(
    "check_input",
    [check_markdown, check_json_document, check_shell_writes, check_redaction, check_configs, check_patches],
)
def test_parser_accepts_or_refuses_mutated_input(workspace, check_input):
    for seed in range(TRIAL_COUNT):
        check_input(random.Random(seed), workspace)


@pytest.mark.parametrize(
    "text",
    ['threads: [{runtime: codex, path: "a\\0"}]', 'threads: [{runtime: pi, path: "\\ud800"}]', "? [{a: 1}]\n: 1"],
)
def test_config_that_the_yaml_library_or_the_system_rejects_is_an_error(workspace, text):
    (workspace / ".threadkeeper.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(ConfigError, match=r"threadkeeper\.yaml:1"):
        load_workspace_config(str(workspace), Thresholds())


def test_key_without_a_value_is_unset_at_any_level(workspace):
    text = "thresholds:\n  thread_size_mb:\n  misspelled:\nsuppress:\n  - id: k3f9x\n    reason:\n"
    (workspace / ".threadkeeper.yaml").write_text(text, encoding="utf-8")
    config = load_workspace_config(str(workspace), Thresholds(thread_size_mb=3))
    assert (config.thresholds.thread_size_mb, config.suppress[0].id) == (3, "k3f9x")


def test_nul_in_a_directory_of_a_shell_command_is_ignored(workspace):
    [write] = find_shell_writes("cd ~a\0b && echo x > c.md", str(workspace), 1)
    assert write.path.endswith("c.md")


def write_mutated_transcripts(generator, home, workspace):
    for runtime, directory in (("claude-code", ".claude/projects/shop"), ("codex", ".codex/sessions/2027/01/01")):
        sample = generator.choice(sorted((SAMPLE_DIRECTORY / runtime).rglob("*.jsonl")))
        lines = []
        for line in sample.read_text(encoding="utf-8").splitlines():
            record = json.loads(line)
            for fields in (record, record.get("payload")):
                if isinstance(fields, dict) and "cwd" in fields:
                    fields["cwd"] = str(workspace)
            text = json.dumps(mutate_value(generator, record) if generator.random() < 0.4 else record)
            lines.append(mutate_text(generator, text) if generator.random() < 0.1 else text)
        (home / directory).mkdir(parents=True, exist_ok=True)
        (home / directory / "rollout-a.jsonl").write_bytes("\n".join(lines).encode())


def test_check_reads_mutated_transcripts(home, workspace):
    thread_count = 0
    for seed in range(TRIAL_COUNT // 4):
        write_mutated_transcripts(random.Random(seed), home, workspace)
        thread_count += len(run_check(Context(use_model=False), [str(workspace)]).snapshots[0].threads)
    assert thread_count
