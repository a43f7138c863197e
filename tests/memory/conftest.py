import pytest

from tests.support.memory import install_inference
from tests.support.worker import block_worker


@pytest.fixture
def inference(monkeypatch):
    """The scripted model. No worker runs, because its process would not have that model."""
    with block_worker():
        yield install_inference(monkeypatch)
