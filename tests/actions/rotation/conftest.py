import pytest

from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.config import write_user_config
from tests.support.worker import block_worker


@pytest.fixture(autouse=True)
def keep_jobs_queued(home, monkeypatch):
    monkeypatch.setattr("threadkeeper.actions.rotation.threads.SETTLE_SECONDS", 0)
    with block_worker():
        yield


@pytest.fixture
def bridge():
    write_user_config(STORE_CONFIG)
    return Bridge()
