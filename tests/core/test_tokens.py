import hashlib

import pytest

from threadkeeper.core.tokens import VOCABULARY_PATH, count_tokens, truncate_to_tokens


def test_vocabulary_has_the_hash_that_tiktoken_pins():
    expected = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
    assert hashlib.sha256(VOCABULARY_PATH.read_bytes()).hexdigest() == expected


def test_special_token_is_ordinary_text():
    assert count_tokens("hello world") == 2
    assert count_tokens("<|endoftext|>") > 1


@pytest.mark.parametrize("text", ["先给结论，再给细节。" * 50, "lead with the conclusion " * 50])
def test_truncation_respects_the_budget(text):
    truncated = truncate_to_tokens(text, 20)
    assert 15 <= count_tokens(truncated) <= 20
    assert text.startswith(truncated.removesuffix("…"))
