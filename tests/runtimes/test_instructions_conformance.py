"""The contract of every adapter's `instructions` and `settings` modules, and of the editors' loaders."""

import os
import random

import pytest

from tests.support.instructions import list_targets, load_instructions, write_files
from threadkeeper.core.text_files import FileEdit, FileView
from threadkeeper.pipeline.instructions import build_load_context
from threadkeeper.runtimes.registry import EDITOR_NAMES, FILE_OWNER_ORDER, RUNTIME_NAMES, load_settings_module

NAMES = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "SOUL.md", "USER.md", "MEMORY.md", "api/AGENTS.md", ".clinerules/a.md"]
NAMES += [".claude/rules/a.md", ".cursor/rules/a.mdc", ".windsurf/rules/a.md", ".github/copilot-instructions.md"]
SETTING_KEYS = [
    "permissions",
    "permission",
    "allow",
    "deny",
    "bash",
    "hooks",
    "command",
    "context",
    "fileName",
    "agents",
]
SETTING_KEYS += ["entries", "list", "defaults", "workspace", "instructions", "claudeMdExcludes", "autoMemoryDirectory"]

for_each_runtime = pytest.mark.parametrize("runtime", FILE_OWNER_ORDER)
for_each_loader = pytest.mark.parametrize("runtime", FILE_OWNER_ORDER + EDITOR_NAMES)


def test_every_runtime_has_its_instructions_checked():
    assert sorted(RUNTIME_NAMES) == sorted(FILE_OWNER_ORDER)


@for_each_loader
def test_empty_workspace_loads_nothing(runtime, workspace):
    loaded = load_instructions(runtime, workspace)
    assert (loaded.files, loaded.problems) == ([], [])


@for_each_loader
def test_each_file_loads_once_with_its_line_endings_and_without_its_bom(runtime, workspace):
    write_files(workspace, dict.fromkeys(NAMES, "\ufeff# 规则\r\n\r\n- Use pnpm."))
    files = load_instructions(runtime, workspace).files
    assert {(file.text, file.runtimes) for file in files} == {("# 规则\r\n\r\n- Use pnpm.", (runtime,))}
    assert len({file.path for file in files}) == len(files)
    assert all(os.path.isabs(file.path) and file.modified_at for file in files)


@for_each_loader
@pytest.mark.parametrize("is_directory_linked", [False, True])
def test_symlink_out_of_the_workspace_is_reported_and_not_read(runtime, home, workspace, is_directory_linked):
    write_files(home / "private", dict.fromkeys(NAMES, "Private."))
    for name in {name.split("/")[0] if is_directory_linked else name for name in NAMES}:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).symlink_to(home / "private" / name)
    loaded = load_instructions(runtime, workspace)
    assert loaded.files == []
    assert {(problem.cause, problem.is_certain) for problem in loaded.problems} == {("unreadable", False)}
    assert runtime in EDITOR_NAMES or list_targets(runtime, workspace, "team") == []


@for_each_loader
def test_unreadable_file_is_a_problem(runtime, workspace):
    write_files(workspace, dict.fromkeys(NAMES, b"\xff\xfe"))
    assert {problem.cause for problem in load_instructions(runtime, workspace).problems} == {"unreadable"}


@for_each_runtime
@pytest.mark.parametrize("scope", ["project", "user", "team"])
@pytest.mark.parametrize("names", [[], ["AGENTS.md"], ["CLAUDE.md"], NAMES])
def test_rule_in_any_target_loads_and_disables_nothing(runtime, scope, names, workspace):
    write_files(workspace, dict.fromkeys([*names, "SOUL.md", "IDENTITY.md"], "Rule."))
    before = {file.path for file in load_instructions(runtime, workspace).files}
    targets = list_targets(runtime, workspace, scope)
    assert targets or scope == "project"
    for target in targets:
        loaded = load_instructions(runtime, workspace, edits=[FileEdit(target, None, b"New rule.")])
        after = {file.path: file for file in loaded.files}
        assert after.keys() == before | {target}
        assert (after[target].text, after[target].path_scopes, after[target].is_on_demand) == ("New rule.", (), False)
        assert scope != "project" or after[target].layer in ("local", "memory")


def generate_value(generator, depth):
    if depth == 0 or generator.random() < 0.3:
        return generator.choice([None, 0, True, "", "deny", "**", "[", "\0", "\ud800", "~a", "Read(/)", "/a.md"])
    if generator.random() < 0.3:
        return [generate_value(generator, depth - 1) for _ in range(3)]
    return {key: generate_value(generator, depth - 1) for key in generator.sample(SETTING_KEYS, 6)}


@for_each_runtime
def test_settings_of_any_shape_give_lines_that_exist(runtime, home, workspace):
    generator, module = random.Random(7), load_settings_module(runtime)
    context = build_load_context(str(workspace), FileView())
    paths = [path for path in module.list_settings_paths(context) if path.startswith(str(home))]
    assert paths
    for _ in range(25):
        write_files(
            home,
            {path: {key: generate_value(generator, 2) for key in generator.sample(SETTING_KEYS, 5)} for path in paths},
        )
        load_instructions(runtime, workspace)
        settings = module.load_settings(context)
        for item in (*settings.values, *settings.commands):
            assert 1 <= item.line <= context.files.read_text(item.path).count("\n")
