"""Runs the command line in the test's process."""

import json

from click.testing import CliRunner

from threadkeeper.cli.main import root_command


def run_command(*arguments, exit_code=0, stdin=None):
    result = CliRunner().invoke(root_command, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert exit_code is None or result.exit_code == exit_code, result.output
    return result


def collect_findings(*arguments, kind=None):
    """Return the findings of `check --json` with `arguments`, optionally of one `kind`."""
    result = run_command("check", "--json", *arguments, exit_code=None)
    assert result.exit_code != 2, result.output
    return [finding for finding in json.loads(result.stdout)["findings"] if kind in (None, finding["kind"])]
