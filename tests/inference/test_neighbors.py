import numpy as np
import pytest

from threadkeeper.inference.neighbors import extract_terms, rank_candidates


def test_terms_are_words_and_han_bigrams():
    assert extract_terms("用pnpm跑测试 Run_Tests") == {"用", "pnpm", "跑测", "测试", "run", "tests"}


def test_similarity_blends_embeddings_and_terms():
    candidates = ["unrelated", "run tests", "translation", "run tests"]
    embeddings = np.eye(2, dtype=np.float32)[[1, 1, 0, 0]]
    (ranking,) = rank_candidates(["run tests"], embeddings[3:], candidates, embeddings, 10)
    assert [index for index, _ in ranking] == [3, 2, 1, 0]
    assert [similarity for _, similarity in ranking] == pytest.approx([1, 0.7, 0.3, 0])


def test_equal_similarities_keep_their_order_for_texts_without_terms():
    embeddings = np.ones((300, 1), np.float32)
    rankings = rank_candidates([""] * 300, embeddings, ["!"] * 300, embeddings, 2)
    assert [[index for index, _ in ranking] for ranking in rankings] == [[0, 1]] * 300
