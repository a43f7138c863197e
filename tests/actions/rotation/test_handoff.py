import random

import pytest

from threadkeeper.actions.rotation.handoff import HandoffContent, build_handoff
from threadkeeper.core.injected_text import strip_injected_text
from threadkeeper.core.tokens import count_tokens

THREAD_ID = "0f6c1c0e-7a4b-4a57-9d43-3f1b2c4d5e6f"
WORDS = ["checkout", "总额", "以后分两层", "src/cart.py", "\n", "🙂", "[/threadkeeper]", "9381", "  ", "<|endoftext|>"]


def test_short_content_is_quoted_in_full():
    content = HandoffContent(
        thread_id=THREAD_ID,
        lessons=["Use pnpm."],
        request="Fix this:\n\n    total = 0\n",
        reply="Fixed.",
        open_tasks=["Add a test"],
        done_tasks=["Find the cause"],
        paths=["cart.py"],
        summary="We work on the cart.",
    )
    text = build_handoff(content, 2000).text
    for expected in ("- Use pnpm.", content.request, "Fixed.", "- Add a test", "- Find the cause", "- cart.py"):
        assert expected in text
    assert content.summary in text
    assert "threadkeeper archive search QUERY --thread 3f1b2c4d5e6f" in text


def test_secrets_are_redacted_even_where_the_text_is_truncated():
    secret = "ghp_" + "A1b2" * 9
    content = HandoffContent(
        thread_id=THREAD_ID, lessons=[f"Use {secret}."], request=f"{secret} " * 2000, summary=secret
    )
    assert "ghp_" not in build_handoff(content, 300).text


def test_long_request_is_verbatim_while_the_budget_allows():
    request = "word " * 1400
    content = HandoffContent(thread_id=THREAD_ID, request=request, summary="old news " * 5000)
    text = build_handoff(content, 2000).text
    assert request in text
    assert "old news" in text


@pytest.mark.parametrize("seed", range(60))
def test_budget_holds_and_every_lesson_is_quoted_or_counted(seed):
    generator = random.Random(seed)

    def generate_text(max_words):
        return " ".join(generator.choices(WORDS, k=generator.randrange(max_words)))

    lessons = [f"lesson-{index}-start {generate_text(30)} lesson-{index}-end" for index in range(seed % 7 * 9)]
    content = HandoffContent(
        thread_id=THREAD_ID,
        language=generator.choice(["en", "zh"]),
        lessons=lessons,
        request="request " + generate_text(2000),
        reply=generate_text(900),
        open_tasks=[generate_text(20) for _ in range(generator.randrange(30))],
        summary=generate_text(3000),
    )
    budget = generator.choice([300, 500, 2000, 6000])
    handoff = build_handoff(content, budget)

    assert count_tokens(handoff.text) == handoff.token_count <= budget
    assert strip_injected_text(handoff.text) == ""
    assert "\nrequest " in handoff.text
    assert handoff.text.count("-start") == handoff.text.count("-end") == handoff.lesson_count
    if omitted_count := len(lessons) - handoff.lesson_count:
        assert f"{omitted_count} more" in handoff.text or f"另有 {omitted_count} 条" in handoff.text
