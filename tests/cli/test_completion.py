import pytest
from click.shell_completion import ShellComplete

from tests.support.commands import run_command
from threadkeeper.cli.main import root_command


def list_completions(*arguments, prefix=""):
    completer = ShellComplete(root_command, {}, "threadkeeper", "_THREADKEEPER_COMPLETE")
    return [item.value for item in completer.get_completions(list(arguments), prefix)]


@pytest.mark.parametrize("command_name", ["fix", "show", "dismiss"])
def test_finding_ids_of_the_last_check_are_completed(workspace, find_id, command_name):
    (workspace / "CLAUDE.md").write_text("- Until 2020-01-31, do not deploy.\n", encoding="utf-8")
    assert list_completions(command_name) == []
    finding_id = find_id("expired-rule")
    assert list_completions(command_name, prefix=finding_id[:2]) == [finding_id]
    assert list_completions(command_name, prefix=f"{finding_id}x") == []


def test_runtime_names_are_completed():
    assert list_completions("install", prefix="open") == ["openclaw", "opencode"]


@pytest.mark.parametrize("group", [(), ("memory",), ("archive",), ("model",)])
def test_help_does_not_truncate_the_summaries_of_commands(group):
    assert "..." not in run_command(*group, "--help").stdout.partition("Commands:")[2]


def test_misspelled_command_gets_a_suggestion():
    assert "Did you mean 'check'?" in run_command("chek", exit_code=2).stderr
