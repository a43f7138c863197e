import subprocess

from threadkeeper.core.workspace import find_project_root, find_workspace_root


def test_subdirectory_belongs_to_its_working_tree(workspace):
    (workspace / "src").mkdir()
    assert find_workspace_root(str(workspace / "src")) == str(workspace)


def test_directory_outside_git_is_its_own_workspace(home):
    assert find_workspace_root(str(home / "notes")) == find_project_root(str(home / "notes")) == str(home / "notes")


def test_subdirectory_with_a_config_is_a_workspace(workspace):
    (workspace / "sample" / "src").mkdir(parents=True)
    (workspace / "sample" / ".threadkeeper.yaml").touch()
    assert find_workspace_root(str(workspace / "sample" / "src")) == str(workspace / "sample")


def test_linked_worktree_shares_the_project(workspace, home):
    subprocess.run(["git", "commit", "--quiet", "--allow-empty", "--message", "Start"], check=True)
    subprocess.run(["git", "worktree", "add", "--quiet", home / "feature"], check=True)
    assert find_workspace_root(str(home / "feature")) == str(home / "feature")
    assert find_project_root(str(home / "feature")) == str(workspace)
