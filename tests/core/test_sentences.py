import random

import pytest

from threadkeeper.core.sentences import split_sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["Use pnpm.", "Never use npm!", "Why?"],
        ["Use Node 8.", "Run it."],
        ["Edit app.py, e.g. with v1.2 of the tool.", "Then stop."],
        ["Run `git add . && git commit` first.", "Then push."],
        ["1. Build it.", "Ship it."],
        ['Say "done."', "Then stop."],
        ["以后用中文。", "“记住了吗？”", "好"],
    ],
)
def test_text_is_split_at_sentence_ends(expected):
    assert [sentence.text for sentence in split_sentences(" ".join(expected))] == expected


def test_sentences_cover_all_visible_characters_of_a_range():
    generator = random.Random(0)
    for _ in range(200):
        text = "".join(generator.choices("ab 中。.!?`\n\r1", k=40))
        sentences = split_sentences(text, 5, 35)
        assert all(sentence.text == text[sentence.start : sentence.end] != "" for sentence in sentences)
        assert "".join("".join(sentence.text for sentence in sentences).split()) == "".join(text[5:35].split())
