import pytest

from threadkeeper.core.config import Thresholds
from threadkeeper.core.config_files import load_user_config, load_workspace_config
from threadkeeper.core.errors import ConfigError
from threadkeeper.core.paths import get_user_config_path


def write_user_config(content):
    path = get_user_config_path()
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


def test_config_saved_on_windows_loads():
    write_user_config(b"\xef\xbb\xbfthresholds:\r\n  thread_size_mb: 0.5\r\nowners: [4242]\r\nexclude:\r\n")
    config = load_user_config()
    assert (config.thresholds.thread_size_bytes, config.owner_names, config.exclude) == (500_000, ("4242",), ())


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"language: en\nthresholds:\n  thread_size_mb: large\n", 3, "thresholds.thread_size_mb"),
        (b"language: en\nthreshold: 3\n", 2, "unknown key"),
        (b"language: en\nowners: [a\nexclude: 3\n", 3, "invalid YAML"),
        (b"owners:\n  - a\n  - {b: c}\n", 3, "owners.1"),
        (b"- a\n", 1, "top level"),
        ("language: zh".encode("utf-16"), 1, "UTF-8"),
        pytest.param(b"a: " + b"[" * 1000, 1, "", id="nested"),
    ],
)
def test_error_names_path_line_and_cause(content, line, cause):
    path = write_user_config(content)
    with pytest.raises(ConfigError) as error:
        load_user_config()
    assert str(error.value).startswith(f"{path}:{line}: ")
    assert cause in str(error.value)


def test_workspace_overrides_only_the_thresholds_that_it_sets(workspace):
    (workspace / ".threadkeeper.yaml").write_text("thresholds:\n  compaction_count: 1\n")
    config = load_workspace_config(str(workspace), Thresholds(thread_size_mb=50))
    assert config.thresholds == Thresholds(thread_size_mb=50, compaction_count=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("notify_command: [touch, marker]\n", "allowed only in"),
        ("anthropic:\n  enabled: true\n", "allowed only in"),
        ("threads:\n  - {runtime: codex, path: ../other.jsonl}\n", "outside the workspace"),
    ],
)
def test_workspace_config_is_untrusted(workspace, text, cause):
    (workspace / ".threadkeeper.yaml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        load_workspace_config(str(workspace), Thresholds())


@pytest.mark.parametrize(
    ("pattern", "is_excluded"),
    [("~/work/*", True), ("~/work/shop/**", True), ("**/shop", True), ("work", True), ("~/work/sh", False)],
)
def test_exclude_glob_matches_a_directory_or_its_parents(workspace, pattern, is_excluded):
    write_user_config(f"exclude: ['{pattern}']".encode())
    assert load_user_config().is_excluded(str(workspace)) is is_excluded
