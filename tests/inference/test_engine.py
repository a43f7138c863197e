import random
import subprocess
import sys
import time

import numpy as np
import pytest
import tokenizers

from threadkeeper.inference.architecture import MAX_TOKEN_COUNT
from threadkeeper.inference.derived import DerivedArrays
from threadkeeper.inference.engine import Inference, InferenceTimeoutError, ModelMissingError
from threadkeeper.inference.model_files import ADAPTER_PATH, BASE_FILES, TOKENIZER_FILE, WEIGHTS_FILE


@pytest.fixture
def inference(model_directory, tmp_path):
    return Inference(model_directory, tmp_path / "cache.db")


@pytest.fixture
def linked_directory(model_directory, tmp_path):
    """A model directory with the downloaded files and no derived ones."""
    directory = tmp_path / "models"
    directory.mkdir()
    for file in BASE_FILES:
        (directory / file.name).symlink_to(model_directory / file.name)
    return directory


def test_missing_model_is_an_error_only_on_a_cache_miss(tmp_path):
    inference = Inference(tmp_path / "models", tmp_path / "cache.db")
    assert not inference.is_available
    assert inference.score_durability([]) == inference.score_relations([]) == []
    assert inference.find_neighbors(["query"], [], 3) == [[]]
    with pytest.raises(ModelMissingError, match="model download"):
        inference.score_durability(["Always use tabs."])


def test_corrupt_download_is_reported(tmp_path):
    for file in BASE_FILES:
        with (tmp_path / file.name).open("wb") as stream:
            stream.truncate(file.size_bytes)
    with pytest.raises(ModelMissingError, match="corrupt"):
        Inference(tmp_path, tmp_path / "cache.db").score_durability(["Always use tabs."])


def test_shipped_weights_are_under_10_megabytes():
    assert sum(path.stat().st_size for path in ADAPTER_PATH.parent.iterdir()) < 10_000_000


@pytest.mark.model
@pytest.mark.parametrize(
    ("durable", "ordinary"),
    [
        ("From now on, put the conclusion first in your summaries.", "The button should always stay disabled."),
        ("以后都用中文回答我。", "帮我修一下登录页的报错。"),
    ],
)
def test_durable_passage_outscores_an_ordinary_one(inference, durable, ordinary):
    durable_score, ordinary_score = inference.score_durability([durable, ordinary])
    assert 1 >= durable_score > 0.5 > ordinary_score >= 0


@pytest.mark.model
def test_relations_distinguish_translation_conflict_and_other_topic(inference):
    hypotheses = ["不要直接提交到 main 分支", "Commit directly to main.", "Write docstrings in English."]
    same, conflict, other = inference.score_relations([("Never commit directly to main.", h) for h in hypotheses])
    assert same.entailment > 0.5
    assert conflict.contradiction > 0.5
    assert sum(other) < 0.5


@pytest.mark.model
def test_neighbors_match_across_languages(inference):
    candidates = ["Keep replies short.", "Run the tests before each commit.", "Store secrets in the vault."]
    translation, identical = inference.find_neighbors(["每次提交前先跑测试", candidates[2]], candidates, 2)
    assert (translation[0].index, len(translation)) == (1, 2)
    assert identical[0] == (2, pytest.approx(1, abs=0.01))


@pytest.mark.model
def test_any_text_gets_a_unit_embedding(inference):
    embeddings = inference.embed_texts(["", " \n", "\ud83d\x00", "[PAD] [SEP]", "很长" * 100_000, "word " * 100_000])
    assert embeddings.dtype == np.float32
    assert np.linalg.norm(embeddings, axis=1) == pytest.approx(1, abs=0.01)


@pytest.mark.model
def test_score_does_not_depend_on_the_batch(inference, model_directory, tmp_path):
    text = "Please keep the commit messages a little shorter than this one"
    (alone,) = Inference(model_directory, tmp_path / "other.db").score_durability([text])
    assert inference.score_durability([f"{text} ok", text])[1] == pytest.approx(alone, abs=0.02)


@pytest.mark.model
def test_deadline_keeps_the_results_computed_before_it(inference):
    texts = [f"Rename the helper in module {number} and update all of its callers." for number in range(40)]
    reports = []

    def expire_deadline(*report):
        reports.append(report)
        inference.deadline = time.monotonic()

    inference.on_progress = expire_deadline
    with pytest.raises(InferenceTimeoutError):
        inference.score_durability(texts)
    ((computed_count, total_count),) = reports
    assert 0 < computed_count < total_count == 40
    inference.deadline, inference.on_progress = None, lambda *report: reports.append(report)
    scores = inference.score_durability(texts)
    assert reports[-1] == (40 - computed_count, 40 - computed_count)
    inference.deadline = 0
    assert inference.score_durability(texts) == scores


@pytest.mark.model
def test_cached_score_needs_no_model_and_no_heavy_import(inference, tmp_path):
    (score,) = inference.score_durability(["Always use tabs."])
    script = (
        "import sys, pathlib; from threadkeeper.inference.engine import Inference;"
        "print(Inference(pathlib.Path('missing'), pathlib.Path(sys.argv[1])).score_durability(['Always use tabs.']),"
        "{'numpy', 'onnxruntime'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "cache.db"], encoding="utf-8")
    assert output == f"[{score}] set()\n"
    assert b"tabs" not in (tmp_path / "cache.db").read_bytes()


@pytest.mark.model
@pytest.mark.parametrize(
    "corrupt_content",
    [lambda content: content[:1000], lambda content: content[:5000] + bytes(100) + content[5100:]],
    ids=["truncated", "overwritten"],
)
def test_corrupt_and_stale_derived_files_are_replaced(linked_directory, corrupt_content):
    (stale_directory := linked_directory / "derived" / "older").mkdir(parents=True)
    derived = DerivedArrays(linked_directory)
    expected = derived.load_layer(5)
    (path,) = linked_directory.glob("derived/*/*")
    path.write_bytes(corrupt_content(path.read_bytes()))
    np.testing.assert_equal(derived.load_layer(5), expected)
    with np.load(path) as stored:
        np.testing.assert_equal(dict(stored), expected)
    assert not stale_directory.exists()


@pytest.mark.model
def test_layer_loads_when_derived_files_cannot_be_stored(linked_directory):
    (linked_directory / "derived").touch()
    assert DerivedArrays(linked_directory).load_layer(0)["expansion.levels"].shape == (768, 3072)
    assert {path.name for path in linked_directory.iterdir()} == {"derived", TOKENIZER_FILE.name, WEIGHTS_FILE.name}


@pytest.mark.model
def test_tokenizer_matches_the_reference_library(model_directory):
    tokenizer = DerivedArrays(model_directory).load_tokenizer()
    reference = tokenizers.Tokenizer.from_file(str(model_directory / TOKENIZER_FILE.name)).compile()
    words = [
        *("Don't", "`src/app.py`", "pnpm@9.1", "以后，先说结论！", "（测试）", "これからは日本語で", "ﾊﾝｶｸ①", "größer"),
        *("réponds…", "по-русски", "앞으로", "हिन्दी", "a\u0301", "👩\u200d💻", "\r\n\tx", "[Tests › Never]"),
    ]
    generator = random.Random(0)
    for _ in range(200):
        first, second = (" ".join(["x", *generator.choices(words, k=4)]) for _ in range(2))
        assert tokenizer.encode_text(first) == list(reference.encode(first).ids)
        assert tokenizer.encode_pair(first, second) == list(reference.encode((first, second)).ids)
    short_ids = tokenizer.encode_text("Use tabs.")[1:]
    long_pair = tokenizer.encode_pair("word " * 500, "Use tabs.")
    assert (len(long_pair), long_pair[-len(short_ids) :]) == (MAX_TOKEN_COUNT, short_ids)
