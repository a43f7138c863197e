import pytest

from tests.support.worker import block_worker


@pytest.fixture(autouse=True)
def blocked_worker(home):
    with block_worker():
        yield
