import pytest

from tests.faults.damage import populate_storage
from tests.support.worker import block_worker
from threadkeeper.hook import handler


@pytest.fixture
def thread(workspace, monkeypatch):
    """The current thread of a home directory in which every store has content. Jobs stay queued."""
    monkeypatch.setattr(handler, "REPLY_FLUSH_SECONDS", 0)
    with block_worker():
        yield populate_storage(workspace, monkeypatch)
