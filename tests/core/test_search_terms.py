import pytest

from threadkeeper.core.search_terms import extract_search_terms


@pytest.mark.parametrize(
    "words", ["deploy deploys deployed deploying deployment", "Library libraries", "run running", "migrate migration"]
)
def test_inflections_share_one_term(words):
    assert len(extract_search_terms(words)) == 1


def test_han_text_yields_bigrams_and_embedded_words():
    assert extract_search_terms("我们的测试环境用pnpm") == ["测试", "试环", "环境", "境用", "pnpm"]


def test_function_words_and_punctuation_yield_nothing():
    assert extract_search_terms('What is it? "OR" * 是的。\ud83d') == []
