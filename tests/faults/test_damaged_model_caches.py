"""The inference cache and the derived weights never yield a wrong result or an error, wherever they are damaged."""

import numpy as np
import pytest

from tests.faults.damage import DAMAGES
from threadkeeper.core.paths import get_cache_path
from threadkeeper.inference.cache import InferenceCache
from threadkeeper.inference.derived import DerivedArrays

RESULTS = {f"key {index}".encode(): bytes([index]) * 100 for index in range(100)}


@pytest.mark.parametrize("apply_damage", DAMAGES)
def test_inference_cache_is_rebuilt(apply_damage):
    cache = InferenceCache(path := get_cache_path("inference.db"), "1")
    cache.write_results(RESULTS)
    cache.close()
    apply_damage(path)
    assert cache.read_results(RESULTS).items() <= RESULTS.items()
    for _ in range(2):  # The first write can be the one that meets the damage.
        cache.write_results(RESULTS)
    assert cache.read_results(RESULTS) == RESULTS


def test_derived_arrays_are_rebuilt_after_a_flipped_bit_in_any_header(tmp_path, monkeypatch):
    arrays = {"levels": np.arange(9000, dtype=np.int32), "scales": np.ones(3, np.float32)}
    monkeypatch.setattr(DerivedArrays, "_verify_base", lambda _: None)
    monkeypatch.setattr("threadkeeper.inference.derived.TensorFile", lambda _: None)
    monkeypatch.setattr("threadkeeper.inference.derived.build_layer", lambda *_: arrays)
    derived = DerivedArrays(tmp_path)
    derived.load_layer(0)
    [path] = tmp_path.rglob("*.npz")
    content = path.read_bytes()
    for offset in (*range(200), *range(len(content) - 350, len(content))):
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :])
        loaded = derived.load_layer(0)
        assert loaded.keys() == arrays.keys(), offset
        assert all(np.array_equal(loaded[key], arrays[key]) for key in arrays), offset
