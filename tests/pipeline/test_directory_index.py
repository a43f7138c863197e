import os

from tests.support.instructions import write_files
from threadkeeper.pipeline.repository.directory_index import find_directories_by_name
from threadkeeper.storage.result_cache import ResultCache


def list_directories(workspace):
    directories = find_directories_by_name(str(workspace), ResultCache()).get("AGENTS.md", [])
    return sorted(os.path.relpath(directory, workspace).replace(os.sep, "/") for directory in directories)


def test_ignored_and_vendored_directories_and_other_repositories_are_skipped(workspace):
    names = ["", "a b/中文", "out", "a b/out", "web/node_modules/x", "vendor", ".cache", "module", "env"]
    write_files(workspace, {os.path.join(name, "AGENTS.md"): "Rule." for name in names})
    write_files(workspace, {".gitignore": "out/", "module/.git": "", "env/pyvenv.cfg": ""})
    (workspace / "link").symlink_to(workspace / "a b")
    assert list_directories(workspace) == ["a b/中文"]


def test_changes_after_the_first_search_are_found(workspace):
    write_files(workspace, {"a/b/code.py": ""})
    for directory in ("", "a", "a/b"):
        os.utime(workspace / directory, (0, 0))
    assert list_directories(workspace) == []
    write_files(workspace, {"a/b/AGENTS.md": "Rule.", "a/c/AGENTS.md": "Rule."})
    assert list_directories(workspace) == ["a/b", "a/c"]
    write_files(workspace, {".gitignore": "c/"})
    assert list_directories(workspace) == ["a/b"]


def test_home_directory_is_not_searched(home):
    write_files(home, {"a/AGENTS.md": "Rule."})
    assert list_directories(home) == []
