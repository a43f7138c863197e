import pytest

from tests.support.commands import collect_findings


@pytest.fixture
def find_id():
    """Return the ID of the only finding of a kind, without the model."""

    def find_id(kind):
        [finding] = collect_findings("--no-model", kind=kind)
        return finding["id"]

    return find_id


@pytest.fixture
def terminal(monkeypatch):
    """Make the commands ask on stdin, as they do on a terminal."""
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda stream: stream.name == "<stdin>")
