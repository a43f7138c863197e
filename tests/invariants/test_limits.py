"""Input past a limit is refused alone, by a process whose memory and CPU time are capped."""

import json
import subprocess
import sys

import pytest

from tests.support.instructions import write_files
from tests.support.rotation import FALSE_CLAIM, LESSON
from tests.support.transcripts import THREAD_BUILDERS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")

MAX_MEMORY_BYTES = 400_000_000
MAX_CPU_SECONDS = 20
CONFLICT = "- The dev server runs on port 3000.\n- The dev server runs on port 8080.\n"
NESTED_ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)) + "a0: *a40\n"


def run_capped_check():
    import resource

    def set_limits():
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))

    command = [sys.executable, "-m", "threadkeeper", "check", "--no-model", "--json"]
    return subprocess.run(command, capture_output=True, encoding="utf-8", preexec_fn=set_limits)


def list_kinds(result):
    assert result.returncode == 1, result.stderr
    return {finding["kind"] for finding in json.loads(result.stdout)["findings"]}


@pytest.mark.parametrize(
    ("name", "unit", "count", "cause"),
    [
        (".claude/rules/a.md", "- Run the tests.\n", 20_001, "limit of 20,000 lines"),
        (".claude/rules/a.md", "Run the tests. ", 70_000, "1,000,000 characters"),
        (".claude/settings.json", " ", 5_000_000, "limit of 4,194,304"),
        (".claude/settings.json", "[", 100_000, "nesting exceeds 200 levels"),
        (".codex/config.toml", "a = [{", 100_000, "nested too deeply"),
    ],
)
def test_file_past_a_limit_is_reported_and_the_rest_is_checked(workspace, name, unit, count, cause):
    write_files(workspace, {"CLAUDE.md": CONFLICT, name: unit * count})
    result = run_capped_check()
    assert "conflicting-rules" in list_kinds(result) and cause in result.stdout


def test_huge_file_and_device_are_not_read(home, workspace):
    write_files(workspace, {"CLAUDE.md": CONFLICT, "CLAUDE.local.md": ""})
    with (workspace / "CLAUDE.local.md").open("ab") as stream:
        stream.truncate(2 * MAX_MEMORY_BYTES)
    (home / ".claude").mkdir()
    (home / ".claude" / "CLAUDE.md").symlink_to("/dev/zero")
    result = run_capped_check()
    assert "conflicting-rules" in list_kinds(result) and "exceeds the limit" in result.stdout


def test_deeply_nested_markdown_does_not_hide_the_other_rules(workspace):
    nested_list = "".join(f"{'  ' * depth}- Item {depth}.\n" for depth in range(500))
    write_files(workspace, {"CLAUDE.md": f"{'>' * 100_000}\n\n{nested_list}\n# Server\n\n{CONFLICT}"})
    assert "conflicting-rules" in list_kinds(run_capped_check())


@pytest.mark.parametrize(
    ("text", "cause"),
    [("#" * 300_000, "limit of 262,144"), ("- " * 2000, "nested too deeply"), (NESTED_ALIASES, "24 aliases")],
    ids=["size", "nesting", "aliases"],
)
def test_config_past_a_limit_is_an_error(workspace, text, cause):
    write_files(workspace, {".threadkeeper.yaml": text})
    result = run_capped_check()
    assert result.returncode == 2 and ".threadkeeper.yaml:1" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
@pytest.mark.parametrize(("unit", "count", "cause"), [("1,", 15_000_000, "1 oversized line"), ("[", 100_000, "line")])
def test_transcript_line_past_a_limit_is_skipped_alone(workspace, builder, unit, count, cause):
    thread = builder(workspace)
    thread.add_exchange("Hello.")
    with thread.path.open("a", encoding="utf-8") as stream:
        stream.write(f'{{"type":"user","payload":[{unit * count}1]}}\n')
    thread.add_exchange(LESSON, FALSE_CLAIM)
    result = run_capped_check()
    assert "unpersisted-commitment" in list_kinds(result) and cause in result.stderr


@pytest.mark.parametrize("unit", ["说“", "password ", "[End a]\n", " "])
def test_long_repetitive_message_takes_linear_time(workspace, unit):
    thread = THREAD_BUILDERS[0](workspace)
    text = unit * (200_000 // len(unit))
    thread.add_exchange(f"Remember this. {text}.", f"{text}. {FALSE_CLAIM}")
    thread.add_shell_command(f"echo {text} > notes.md")
    thread.add_exchange(LESSON, FALSE_CLAIM)
    assert "unpersisted-commitment" in list_kinds(run_capped_check())
