import pytest

from tests.support.instructions import list_problems, load_files_by_name, write_files


@pytest.mark.parametrize(
    ("editor", "name", "fields", "scopes", "is_on_demand"),
    [
        ("cursor", ".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", (), False),
        ("cursor", ".cursor/rules/a.mdc", "globs: *.ts,src/**\nalwaysApply: false", ("**/*.ts", "src/**"), False),
        ("cursor", ".cursor/rules/a.mdc", "description: Releases\nglobs:", (), True),
        ("cursor", "web/.cursor/rules/a.mdc", "alwaysApply: true", ("web/**",), False),
        ("copilot", ".github/instructions/a.instructions.md", "applyTo: '**/*.py'", ("**/*.py",), False),
        ("copilot", ".github/instructions/a.instructions.md", "applyTo: '**'", (), False),
        ("copilot", ".github/instructions/a.instructions.md", "name: a", (), True),
        ("windsurf", ".windsurf/rules/a.md", "trigger: glob\nglobs: src/**", ("src/**",), False),
        ("windsurf", ".windsurf/rules/a.md", "trigger: manual", (), True),
        ("windsurf", ".windsurfrules", "", (), False),
        ("cline", ".clinerules/a.md", "paths:\n  - src/**", ("src/**",), False),
        ("cline", ".clinerules", "", (), False),
    ],
)
def test_front_matter_decides_when_a_rule_applies(workspace, editor, name, fields, scopes, is_on_demand):
    write_files(workspace, {name: f"---\n{fields}\n---\nRule."})
    file = load_files_by_name(editor, workspace)[name]
    assert (file.path_scopes, file.is_on_demand) == (scopes, is_on_demand)


def test_cursor_ignores_plain_markdown(workspace):
    write_files(workspace, {".cursor/rules/README.md": "Text.", ".cursor/rules/style.md": "Rule."})
    assert list_problems("cursor", workspace) == [("disabled", ".cursor/rules/style.md", 1, False)]


def test_windsurf_cuts_a_long_rule(workspace):
    write_files(workspace, {".windsurf/rules/a.md": ("x" * 99 + "\n") * 125})
    assert list_problems("windsurf", workspace) == [("limit", ".windsurf/rules/a.md", 121, True)]
