import os

import msgspec
import pytest

from tests.support.instructions import build_thread, collect_findings, commit_files, write_files
from threadkeeper.core.paths import shorten_path

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def summarize_findings(workspace, threads=()):
    return [
        (finding.severity, *(f"{shorten_path(item.path, str(workspace))}:{item.line}" for item in finding.evidence))
        for finding in collect_findings(workspace, "shadowed-setting", threads)
    ]


@pytest.mark.parametrize(
    ("allowed", "denied", "is_shadowed"),
    [
        ("Bash(git push origin dev)", "Bash(git push:*)", True),
        ("Bash(git push:*)", "Bash(git *)", True),
        ("Bash(git push)", "Bash(git push *)", True),
        ("WebFetch(domain:example.invalid)", "WebFetch", True),
        ("mcp__db__query", "mcp__db", True),
        ("Read(./secrets/a/public.md)", "Read(/secrets/**)", True),
        ("Bash(git:*)", "Bash(git push:*)", False),
        ("Bash(gitk)", "Bash(git:*)", False),
        ("Bash", "Bash(rm *)", False),
        ("mcp__db2__query", "mcp__db", False),
        ("Read(src/**)", "Read(src/*)", False),
        ("Read(//tmp/**)", "Read(**)", False),
        ("Read(./a.md)", "Edit(./a.md)", False),
    ],
)
def test_allow_rule_is_shadowed_only_if_a_deny_rule_covers_it(workspace, allowed, denied, is_shadowed):
    write_files(
        workspace, {LOCAL: {"permissions": {"allow": [allowed]}}, SHARED: {"permissions": {"deny": ["X", denied]}}}
    )
    assert summarize_findings(workspace) == [("warning", f"{LOCAL}:4", f"{SHARED}:5")] * is_shadowed


def test_rules_under_one_ask_rule_are_one_finding(workspace):
    write_files(workspace, {SHARED: {"permissions": {"allow": ["Bash(ls)", "Bash(pwd)"], "ask": ["Bash"]}}})
    assert summarize_findings(workspace) == [("warning", f"{SHARED}:4", f"{SHARED}:5", f"{SHARED}:8")]


def test_project_that_restricts_or_overrides_a_user_setting_is_a_hint(home, workspace):
    write_files(workspace, {SHARED: {"model": "b", "theme": "dark", "permissions": {"deny": ["Bash"]}}})
    os.utime(workspace / SHARED, (0, 0))
    write_files(home, {SHARED: {"model": "a", "theme": "dark", "permissions": {"allow": ["Bash(ls)"]}}})
    assert summarize_findings(workspace) == [
        ("hint", f"~/{SHARED}:6", f"{SHARED}:6"),
        ("hint", f"~/{SHARED}:2", f"{SHARED}:2"),
    ]


def test_value_is_a_warning_only_if_it_was_written_after_its_override(workspace, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    commit_files(workspace, {SHARED: {"model": "a"}})
    write_files(workspace, {LOCAL: {"model": "b"}})
    os.utime(workspace / LOCAL, (1_700_000_000, 1_700_000_000))
    assert summarize_findings(workspace) == [("hint", f"{SHARED}:2", f"{LOCAL}:2")]
    write_files(workspace, {SHARED: {"model": "c"}})
    assert summarize_findings(workspace) == [("warning", f"{SHARED}:2", f"{LOCAL}:2")]


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        (SHARED, '{\n"model": "a",\n}', [2]),
        (SHARED, '{\n// Comment\n"model": "a"}', [2]),
        (SHARED, '{\n"model": "a"\n\n', [2]),
        (SHARED, '{"model": "a"}'.encode("utf-16"), [1]),
        (SHARED, {"permissions": {"deny": "Bash"}}, [3]),
        (SHARED, {"model": "a", "deny": ["Bash"]}, [3]),
        (SHARED, '{\n"hooks": {"Stop": []},\n"hooks": {}}', [2, 3]),
        (".codex/config.toml", "a = 1\nb = \n", [2]),
        (".codex/config.toml", 'text = """\nnotify = 1\n"""\nnotify = ["say"]', [4]),
        (".codex/hooks.json", {"Stop": []}, [2]),
        (".codex/rules/a.rules", "\nprefix_rule(pattern=[)", [2]),
        (".gemini/settings.json", '{\n// Comment\n"a": }', [3]),
        (".pi/settings.json", "[" * 5000, [1]),
        ("opencode.jsonc", '{"permission": {"bash": {\n"rm *": "deny",\n"*": "allow"}}}', [2, 3]),
    ],
)
def test_ignored_setting_is_a_warning_at_its_line(workspace, name, content, lines):
    write_files(workspace, {name: content})
    assert summarize_findings(workspace) == [("warning", *(f"{name}:{line}" for line in lines))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (SHARED, '\ufeff{\r\n"model": "a"}'),
        (SHARED, " \n"),
        (SHARED, "[]"),
        (SHARED, '{"//": "a", "//": "b", "permissions": {"allow": [3, null, "("]}}'),
        (".gemini/settings.json", "// Comment\n{}"),
        ("opencode.json", {"permission": {"bash": {"*": "allow", "rm *": "deny"}, "edit": "ask"}}),
    ],
)
def test_effective_settings_are_not_reported(workspace, name, content):
    write_files(workspace, {name: content})
    assert summarize_findings(workspace) == []


@pytest.mark.parametrize("ending", ["}}", "},}"])
def test_no_value_that_can_be_a_secret_is_quoted(workspace, ending):
    write_files(workspace, {SHARED: {"env": {"PIN": "opensesame"}}, LOCAL: '{"env": {"PIN": "opensesame2"' + ending})
    (finding,) = collect_findings(workspace, "shadowed-setting")
    assert b"opensesame" not in msgspec.json.encode(finding)


def test_strictest_codex_rule_wins(home, workspace):
    allowed = 'prefix_rule(pattern=["git", "push", "origin"])\nprefix_rule(pattern=["git"], decision="allow")'
    write_files(home, {".codex/rules/default.rules": allowed})
    write_files(
        home, {".codex/rules/team.rules": 'prefix_rule(\n pattern=["git", ["push", "pull"]], decision="prompt")'}
    )
    assert summarize_findings(workspace) == [
        ("warning", "~/.codex/rules/default.rules:1", "~/.codex/rules/team.rules:2")
    ]


def test_codex_project_config_needs_trust(home, workspace):
    write_files(home, {".codex/config.toml": (user_config := "[tui]\n\ntheme = 'a'\n")})
    write_files(workspace, {".codex/config.toml": "# Team\ntui.theme = 'b'"})
    assert summarize_findings(workspace) == [("warning", ".codex/config.toml:2")]
    assert summarize_findings(workspace, [build_thread("claude-code", workspace)])[0][0] == "hint"
    write_files(home, {".codex/config.toml": f"{user_config}[projects.'{workspace}']\ntrust_level = 'trusted'"})
    assert summarize_findings(workspace) == [("hint", "~/.codex/config.toml:3", ".codex/config.toml:2")]


def test_settings_symlink_outside_the_workspace_is_not_read(home, workspace):
    write_files(home, {"private.txt": "not JSON"})
    (workspace / "opencode.json").symlink_to(home / "private.txt")
    assert summarize_findings(workspace) == []
