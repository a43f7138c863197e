import itertools
import random

import pytest

from threadkeeper.inference.passages import (
    PASSAGE_TOKEN_COUNT,
    estimate_token_count,
    format_dated_input,
    format_exchange_input,
    format_reply_input,
    has_durability_cue,
    select_intention_sentences,
    select_promise_sentences,
    split_user_passages,
)

RULE = "Always answer in Chinese."


def list_texts(passages):
    return [passage.text for passage in passages]


def test_short_sentences_share_a_passage():
    assert list_texts(split_user_passages(" 太长了。以后先说结论。\n")) == ["太长了。以后先说结论。"]


def test_long_message_is_cut_at_sentence_ends():
    passages = split_user_passages("The export page is still slow on large accounts. " * 12)
    assert len(passages) == 3
    assert all(passage.text.startswith("The") and passage.text.endswith("accounts.") for passage in passages)


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "pasted",
    [
        "```\nYou must never use tabs here.\n```",
        "<review>\nYou must never use tabs here.\n</review>",
        "> You must never use tabs here.",
        "| Rule | Never use tabs |",
        "2026-03-01 10:00:00 ERROR the job must never run twice",
        "TypeError: value must always be a string",
        '  File "app.py", line 3, in main',
        "$ npm run build",
        "const limit = computeLimit(user);",
        "// never call this twice",
    ],
)
def test_pasted_text_is_left_out(pasted, line_ending):
    text = f"Look at this.\n{pasted}\n{RULE}".replace("\n", line_ending)
    assert list_texts(split_user_passages(text)) == ["Look at this.", RULE]


@pytest.mark.parametrize(
    "text",
    [
        "Use `pnpm run test:unit -- --run` from now on.",
        "<br> is banned in our templates.",
        "用中文",
        "Import paths always start with @/ here.",
        "always name branches feat/{ticket}",
        "以后分支名都用 feat/{ticket}",
        "From now on write prices like this (12.50 EUR);",
    ],
)
def test_prose_with_code_in_it_is_kept(text):
    assert list_texts(split_user_passages(text)) == [text]


def test_unclosed_fence_hides_the_rest():
    assert list_texts(split_user_passages(f"{RULE}\n```\nNever use tabs.")) == [RULE]


def test_passages_are_ordered_bounded_spans_of_any_text():
    generator = random.Random(0)
    parts = [
        "word ",
        "word",
        "以后",
        "。",
        ". ",
        "\n",
        "\r\n",
        "`",
        "```",
        "<a>",
        "</a>",
        "1. ",
        "，",
        "x" * 300,
        "\ud83d",
    ]
    for _ in range(300):
        text = "".join(generator.choices(parts, k=generator.randrange(80)))
        passages = split_user_passages(text)
        assert all(passage.text == text[passage.start : passage.end] == passage.text.strip() for passage in passages)
        assert all(0 < estimate_token_count(passage.text) <= 1.5 * PASSAGE_TOKEN_COUNT for passage in passages)
        assert all(first.end <= second.start for first, second in itertools.pairwise(passages))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Fixed. From now on I'll lead with the result. Tests pass.", ["From now on I'll lead with the result."]),
        ("好的。以后分两层。", ["以后分两层。"]),
        ("I saved that to CLAUDE.md.", ["I saved that to CLAUDE.md."]),
        ("Done.\n```\n# from now on this is cached\n```", []),
        ("The tests pass.", []),
    ],
)
def test_promise_sentences_are_selected(reply, expected):
    assert list_texts(select_promise_sentences(reply)) == expected


def test_only_a_short_reply_has_intentions():
    assert list_texts(select_intention_sentences("Fixed. I'll use tabs.")) == ["I'll use tabs."]
    assert select_intention_sentences("Fixed. " * 60 + "I'll use tabs.") == []


@pytest.mark.parametrize(
    ("user_text", "reply", "expected"),
    [
        ("$ ls\nToo long.", "Shortened.\n```\nx\n```", "Request: Too long. Reply: Shortened."),
        ("Too long.", "-", None),
        ("Too long.", "Shortened. " * 40, None),
        ("Too long. " * 40, "Shortened.", None),
    ],
)
def test_only_a_short_exchange_is_read_as_a_whole(user_text, reply, expected):
    assert format_exchange_input(user_text, reply) == expected


def test_reply_input_starts_with_a_bounded_part_of_the_users_prose():
    assert format_reply_input("$ ls\nToo long.", "Noted.") == "User: Too long. Assistant: Noted."
    assert len(format_reply_input("Far too long " * 500, "Noted.")) < 120


@pytest.mark.parametrize(
    ("text", "expected"),
    [("NEVER push to main", True), ("请你always用pnpm", True), ("以后用中文", True), ("fix the clever hack", False)],
)
def test_durability_cue_matches_whole_words(text, expected):
    assert has_durability_cue(text) is expected


def test_dated_input_does_not_depend_on_the_year():
    assert format_dated_input("Port 20190 until 2019年3月") == format_dated_input("Port 20190 until 2031年3月")
    assert "Port 20190" in format_dated_input("Port 20190 until 2019年3月")
