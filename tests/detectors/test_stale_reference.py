import subprocess

import pytest

from tests.support.commands import run_command
from tests.support.instructions import collect_findings, commit_files, run_git, write_files
from threadkeeper.core.findings import RemoveStatement

FILES = {
    "scripts/deploy.sh": "deploy the site\n",
    "docs/api/users.md": "users\n",
    "docs/api/orders.md": "orders\n",
    "文档/规范.md": "规范\n",
    "config.py": "DEBUG = False\n",
    "package.json": {"scripts": {"build:web": "vite build", "test": "vitest", "lint": "biome check"}},
    "Makefile": ".PHONY: check\nFLAGS := -q\ncheck: deps ## Test\n\tpytest\nclean:\n\trm -r out\n",
}


@pytest.fixture
def repository(workspace):
    commit_files(workspace, FILES)
    return workspace


def move_path(repository, old, new):
    (repository / new).parent.mkdir(parents=True, exist_ok=True)
    run_git(repository, "mv", old, new)
    commit_files(repository)


def delete_path(repository, path):
    run_git(repository, "rm", "-r", path)
    commit_files(repository)


def find_stale(repository, rule=None):
    write_files(repository, {"CLAUDE.md": f"# Rules\n\n{rule}\n"} if rule else {})
    return collect_findings(repository, "stale-reference")


@pytest.mark.parametrize(
    ("rule", "old", "new", "expected"),
    [
        ("Run `./scripts/deploy.sh --prod`.", "scripts/deploy.sh", "bin/ship.sh", "Run `./bin/ship.sh --prod`."),
        ("Deploy with scripts/deploy.sh.", "scripts/deploy.sh", "bin/ship.sh", "Deploy with bin/ship.sh."),
        ("用scripts/deploy.sh部署。", "scripts/deploy.sh", "bin/ship.sh", "用bin/ship.sh部署。"),
        ("先读 `文档/规范.md`。", "文档/规范.md", "文档/约定.md", "先读 `文档/约定.md`。"),
        ("Document endpoints in `docs/api/`.", "docs/api", "reference", "Document endpoints in `reference/`."),
        ("Read [this](config.py#L1).", "config.py", "src/config.py", "Read [this](src/config.py#L1)."),
        ("```sh\nsh scripts/deploy.sh\n```", "scripts", "tools", "```sh\nsh tools/deploy.sh\n```"),
    ],
)
def test_fix_replaces_a_renamed_path(repository, rule, old, new, expected):
    move_path(repository, old, new)
    (finding,) = find_stale(repository, rule)
    assert finding.severity == "warning"
    assert run_command("fix", finding.id, "--yes").exit_code == 0
    assert (repository / "CLAUDE.md").read_text(encoding="utf-8") == f"# Rules\n\n{expected}\n"
    assert find_stale(repository) == []


def test_renames_are_followed_to_the_current_name(repository):
    move_path(repository, "scripts/deploy.sh", "scripts/a.sh")
    move_path(repository, "scripts/a.sh", "scripts/b.sh")
    run_git(repository, "mv", "scripts/b.sh", "scripts/c.sh")
    assert find_stale(repository, "Run `scripts/deploy.sh`.")[0].fix.new_text == "scripts/c.sh"


@pytest.mark.parametrize(
    ("rule", "is_removable"),
    [
        ("- Deploy with `scripts/deploy.sh`.", True),
        ("- Run `scripts/deploy.sh`, then tell the team.", False),
        ("- Run `scripts/deploy.sh`. It takes an hour.", False),
        ("- Run `scripts/deploy.sh` after `pytest`.", False),
    ],
)
def test_statement_is_removed_only_if_it_is_about_the_deleted_path_alone(repository, rule, is_removable):
    delete_path(repository, "scripts")
    (finding,) = find_stale(repository, rule)
    assert (finding.severity, finding.evidence[0].line) == ("warning", 3)
    assert isinstance(finding.fix, RemoveStatement) == is_removable
    assert bool(finding.advice) != is_removable


@pytest.mark.parametrize(
    "rule",
    [
        "Run `scripts/unknown.sh`, `npm run unknown` and `make unknown`.",
        "`scripts/deploy.sh` was removed.",
        "~~Run `scripts/deploy.sh`.~~",
        "`scripts/deploy.sh` 已删除。",
        "Run `scripts/deploy.sh` if it exists.",
        "See https://example.invalid/scripts/deploy.sh or `/scripts/deploy.sh` or `~/scripts/deploy.sh`.",
        "Settings are in `config.py`.",
        "Read `docs/api/users.md`.",
    ],
)
def test_reference_that_misleads_nobody_is_not_reported(repository, rule):
    delete_path(repository, "scripts")
    move_path(repository, "config.py", "src/config.py")
    write_files(repository, {".gitignore": "docs/api/\n"})
    delete_path(repository, "docs")
    assert find_stale(repository, rule) == []


@pytest.mark.parametrize("is_committed", [True, False])
def test_renamed_and_deleted_commands_are_reported(repository, is_committed):
    changes = {
        "package.json": {"scripts": {"bundle": "vite build", "unit": "vitest"}},
        "Makefile": "verify: deps ## Verify\n\tpytest\n",
    }
    (commit_files if is_committed else write_files)(repository, changes)
    rules = [
        "Run `pnpm build:web`.",
        "Run npm test.",
        "Run `npm run lint`.",
        "Run `make check`.",
        "Do make clean code.",
    ]
    findings = find_stale(repository, "\n".join(f"- {rule}" for rule in rules))
    assert [(finding.details["name"], getattr(finding.fix, "new_text", None)) for finding in findings] == [
        ("build:web", "pnpm bundle"),
        ("test", "npm run unit"),
        ("lint", None),
        ("check", "make verify"),
    ]


def test_command_that_moved_to_another_manifest_is_not_reported(repository):
    changes = {"package.json": {}, "web/package.json": FILES["package.json"], "Makefile": "include a.mk\n"}
    commit_files(repository, changes | {"a.mk": FILES["Makefile"]})
    assert find_stale(repository, "Run `npm run lint` and `make check`.") == []


def test_nested_file_names_paths_relative_to_its_directory(repository):
    write_files(repository, {"docs/CLAUDE.md": "Update `api/users.md`."})
    move_path(repository, "docs/api/users.md", "docs/api/people.md")
    assert find_stale(repository)[0].fix.new_text == "api/people.md"


@pytest.mark.parametrize(("new", "expected"), [("bin/ship.sh", "bin/ship.sh"), ("bin/my script.sh", None)])
def test_hook_command_is_checked(repository, new, expected):
    handler = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/scripts/deploy.sh'}
    write_files(repository, {".claude/settings.json": {"hooks": {"Stop": [{"hooks": [handler]}]}}})
    move_path(repository, "scripts/deploy.sh", new)
    (finding,) = find_stale(repository)
    assert (finding.evidence[0].line, getattr(finding.fix, "new_text", None)) == (8, expected)


def test_user_rule_is_not_checked_against_one_repository(home, repository):
    write_files(home, {".claude/CLAUDE.md": "Run `scripts/deploy.sh`."})
    delete_path(repository, "scripts")
    assert find_stale(repository) == []


def test_line_committed_long_after_the_removal_is_a_hint(repository, monkeypatch):
    delete_path(repository, "scripts")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    commit_files(repository, {"CLAUDE.md": "Run `scripts/deploy.sh`."})
    assert [finding.severity for finding in find_stale(repository)] == ["hint"]


def test_git_runs_again_only_after_a_change(repository, monkeypatch):
    (repository / "scripts/deploy.sh").unlink()
    (finding,) = find_stale(repository, "Run `scripts/deploy.sh`.")
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", lambda *arguments, **options: pytest.fail("git ran"))
        assert find_stale(repository) == [finding]
    commit_files(repository)
    (committed,) = find_stale(repository)
    assert committed.id == finding.id
    assert (finding.details["commit"], len(committed.details["commit"])) == (None, 40)
