import contextlib

from threadkeeper.inference import cache
from threadkeeper.inference.cache import InferenceCache


def write_results(path, results, version="1"):
    with contextlib.closing(InferenceCache(path, version)) as store:
        store.write_results(results)


def read_results(path, keys):
    with contextlib.closing(InferenceCache(path, "1")) as store:
        return store.read_results(keys)


def test_results_outlive_the_connection(tmp_path):
    results = {b"%d" % number: b"value" for number in range(1200)}
    write_results(tmp_path / "cache.db", results)
    assert read_results(tmp_path / "cache.db", [*results, b"unknown"]) == results


def test_key_depends_on_version_task_and_text_boundaries(tmp_path):
    cases = [("1", "a", ("x", "yz")), ("2", "a", ("x", "yz")), ("1", "b", ("x", "yz")), ("1", "a", ("xy", "z"))]
    assert len({InferenceCache(tmp_path, version).compute_key(task, texts) for version, task, texts in cases}) == 4


def test_new_model_version_discards_earlier_results(tmp_path):
    write_results(tmp_path / "cache.db", {b"old": b"1"})
    write_results(tmp_path / "cache.db", {b"new": b"2"}, version="2")
    assert read_results(tmp_path / "cache.db", [b"old", b"new"]) == {b"new": b"2"}


def test_oldest_results_are_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ROW_COUNT", 2)
    write_results(tmp_path / "cache.db", {b"a": b"1", b"b": b"2", b"c": b"3"})
    assert read_results(tmp_path / "cache.db", [b"a", b"b", b"c"]) == {b"b": b"2", b"c": b"3"}


def test_corrupt_value_is_a_cache_miss(tmp_path):
    path = tmp_path / "cache.db"
    write_results(path, {b"key": b"original"})
    path.write_bytes(path.read_bytes().replace(b"original", b"modified"))
    assert read_results(path, [b"key"]) == {}


def test_corrupt_file_is_replaced(tmp_path):
    path = tmp_path / "cache.db"
    path.write_bytes(b"not a database" * 100)
    write_results(path, {b"key": b"value"})
    assert read_results(path, [b"key"]) == {b"key": b"value"}


def test_unusable_path_is_a_cache_miss(tmp_path):
    (tmp_path / "file").touch()
    write_results(tmp_path / "file" / "cache.db", {b"key": b"value"})
    assert read_results(tmp_path / "file" / "cache.db", [b"key"]) == {}
