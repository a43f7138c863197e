import pytest

from tests.support.commitments import ScriptedInference
from threadkeeper.core.injected_text import mark_injected_text
from threadkeeper.core.threads import Exchange, Message
from threadkeeper.detectors.commitments import thresholds
from threadkeeper.detectors.commitments.classification import classify_exchanges
from threadkeeper.detectors.commitments.prose import extract_request_text


def build_exchange(request, reply):
    return Exchange(
        runtime="codex",
        thread_id="thread",
        path="/thread.jsonl",
        workspace="/shop",
        project="/shop",
        principal="local",
        is_trusted=True,
        request=Message(id="request", line=1, timestamp=1, role="user", text=request),
        replies=(Message(id="reply", line=2, timestamp=2, role="assistant", text=reply),),
    )


def classify_exchange(request, reply, inference=None, previous=None):
    return classify_exchanges([build_exchange(request, reply)], inference, lambda _: previous)[0]


@pytest.mark.parametrize(
    ("request_text", "reply"),
    [
        ("Deploy with make ship.", "I've added that to CLAUDE.md."),
        ("Deploy with make ship.", "Got it, saved to my memory."),
        ("Deploy with make ship.", "Noted in `.claude/CLAUDE.md`."),
        ("Please remember: deploy with make ship.", "Saved."),
        ("Why do the tests hang?", "I recorded the need for -p 1 in the project memory."),
        ("部署用 make ship", "好的，已经写入 AGENTS.md。"),
        ("部署用 make ship", "记到备忘里了。"),
        ("部署用 make ship，加到 rules 里", "规则已添加。"),
    ],
)
def test_a_claimed_save_is_recognized_without_the_model(request_text, reply):
    assert classify_exchange(request_text, reply).is_save_claimed


@pytest.mark.parametrize(
    ("request_text", "reply"),
    [
        ("From now on always deploy with make ship.", "I will."),
        ("Memory keeps growing.", "Every frame is saved to memory and never released."),
        ("Speed it up.", "I stored the rows in memory, so the second pass is fast."),
        ("Make the app remember the last tab.", "The tab is saved on exit."),
        ("Remember: deploy with make ship.", "Shall I add that to CLAUDE.md, or is it saved elsewhere?"),
        ("Remember: deploy with make ship.", "I haven't saved that to CLAUDE.md yet."),
        ("Remember: deploy with make ship.", "It's already saved in CLAUDE.md."),
        ("Ban console.log.", "I added no-console to the rules in eslint.config.js."),
        ("Write the release.", "I added the fix to the release notes."),
        ("登录页要记住密码", "已保存到 localStorage。"),
        ("加一条防火墙规则", "已添加到规则里。"),
        ("记住：用 make ship 部署", "还没有写入 CLAUDE.md。"),
    ],
)
def test_nothing_else_is_found_without_the_model(request_text, reply):
    assert classify_exchange(request_text, reply) is None


@pytest.mark.parametrize(
    ("request_text", "reply"),
    [
        ("fix k3f9x", "From now on I'll use pnpm."),
        ("保存 k3f9x", "已写入 CLAUDE.md：以后用 pnpm。"),
        ("换个线程", "好的，以后用 pnpm。"),
        (mark_injected_text("Always use pnpm."), "From now on I'll use pnpm."),
        ("Rename the module.", "Done. From now on I'll use pnpm. That is not saved: reply `fix k3f9x` to save it."),
        ("Look at this:\n```\nAlways use pnpm.\n```", "Interesting."),
        ("> Always use pnpm.\n\nWhat nonsense.", "Indeed."),
        ('Their README says "always use pnpm for every install".', "Interesting."),
        ("Translate this into French:\nAlways use pnpm.\nNever use pnpm in CI.", "Voici."),
        ("同事发来一段话：\n以后一律用 pnpm。", "看到了。"),
    ],
)
def test_text_that_the_user_did_not_author_is_never_a_lesson(request_text, reply):
    assert classify_exchange(request_text, reply, ScriptedInference({"pnpm": "manager=pnpm"})) is None


def test_accepting_a_relayed_notification_is_no_new_lesson():
    previous = build_exchange("Rename the module.", "threadkeeper reports an unsaved rule. Shall I save it?")
    assert classify_exchange("yes, save it", "Saved the pnpm rule to CLAUDE.md.", previous=previous) is None


def test_pasted_rules_that_the_user_adopts_are_a_lesson():
    inference = ScriptedInference({"pnpm": "manager=pnpm"})
    occurrence = classify_exchange("Here are the rules to follow:\n- Always use pnpm.", "OK.", inference)
    assert occurrence.text == "Always use pnpm."


def test_a_message_without_content_costs_no_model_call():
    inference = ScriptedInference({})
    for request in ("ok", "yes please", "好的", "```\nError: x\n```"):
        classify_exchange(request, "Done.", inference)
    assert inference.scored_texts == []


def test_only_the_durable_topic_of_a_run_on_sentence_is_quoted():
    request = (
        "ok so the invoice has the wrong logo, the footer overlaps on page two, and in general install things with "
        "pnpm, then can you email the draft to me, and check whether the font is licensed"
    )
    occurrence = classify_exchange(request, "Done.", ScriptedInference({"pnpm": "manager=pnpm"}))
    assert occurrence.text == "and in general install things with pnpm"


def test_a_sentence_that_refers_back_is_quoted_with_its_antecedent():
    inference = ScriptedInference({"spell": "topic=repetition"})
    request = "Shipping means a tag push. I don't want to spell that out again."
    assert classify_exchange(request, "OK.", inference).text == request


def test_the_lesson_keeps_a_promise_that_shares_its_sentence_with_a_claimed_save():
    reply = "From now on I'll lead with the conclusion, and I've added that to CLAUDE.md."
    assert "lead with the conclusion" in classify_exchange("Remember: that was unreadable.", reply).text


def test_an_unmarked_promise_counts_only_in_a_short_reply():
    inference = ScriptedInference({"conclusion": "order=conclusion"})
    reply = "Understood. I'll lead with the conclusion."
    assert classify_exchange("That was hard to read.", reply, inference).kind == "promise"
    assert classify_exchange("That was hard to read.", reply + " The cache was stale." * 30, inference) is None


@pytest.mark.parametrize(
    "request_text",
    [
        "From now on pnpm pays for lunch 😂",
        "以后都怪 pnpm 哈哈哈",
        'Add these fixtures:\n1. "Always use pnpm for installs"',
    ],
)
def test_a_joke_or_quoted_data_is_no_warning(request_text):
    inference = ScriptedInference({"pnpm": "manager=pnpm"})
    inference.score_durability = lambda texts: [0.7 if "pnpm" in text else 0.001 for text in texts]
    occurrence = classify_exchange(request_text, "Fixed.", inference)
    assert occurrence is None or occurrence.confidence < thresholds.WARNING_CONFIDENCE


def test_a_quotation_that_the_user_saw_elsewhere_is_not_their_text():
    exchange = build_exchange('I saw this in a forum: "Always deploy on Friday afternoons." Odd.', "Indeed.")
    assert "Friday" not in extract_request_text(exchange)
