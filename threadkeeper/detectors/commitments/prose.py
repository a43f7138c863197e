"""Selects the text of an exchange that can become a lesson."""

import re
from collections.abc import Callable, Iterable

from threadkeeper.core.injected_text import strip_injected_text
from threadkeeper.core.replies import parse_reply
from threadkeeper.core.sentences import split_sentences
from threadkeeper.core.threads import Exchange, Message
from threadkeeper.detectors.commitments import phrases, signals, thresholds
from threadkeeper.detectors.commitments.thresholds import EDGE_LENGTH
from threadkeeper.inference.passages import (
    estimate_token_count,
    is_short_reply,
    select_intention_sentences,
    select_promise_sentences,
    split_user_passages,
)

_QUOTATION = r"\"[^\"\n]{20,}\"|“[^“”]{8,}”|「[^「」]{8,}」"
_REPORTED_QUOTATION_PATTERN = re.compile(
    r"(?:(?<!\bI )(?<!\bwe )\b(?:says?|said|wrote|writes|reads|told (?:me|us)|posted)"
    r"|\b(?:saw|read|found) this[^:\n]{0,40}:"
    r"|(?<!我)(?:说|写着|写道|写的是))[:：, ]*"
    rf"(?P<quotation>{_QUOTATION})",
    re.IGNORECASE,
)
# A line that introduces somebody else's text, or text to be worked on.
_PASTE_INTRODUCTION_PATTERN = re.compile(
    r"^[^\n]{0,200}(?:\b(?:translate|proofread|summari[sz]e|rewrite|review|pasted?|forwarded|says|wrote|sent"
    r"|found|saw)\b"
    r"|\bhere(?:['’]s| is| are) (?:the|their|his|her|an?|what)\b"
    r"|翻译|润色|校对|转发|发来|发的|粘贴|原文|看到|别人|网上)"
    r"[^\n]{0,120}[:：][ \t]*\n"
    r"|\A(?:please |请|帮我|请帮我)?(?:translate|proofread|rephrase|fix the grammar|翻译|润色"
    r"|校对)[^\n:：.。]{0,24}[:：]",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
_QUOTED_LINE_PATTERN = re.compile(rf"(?<=\n)(?:[-*] |\d+[.)] )?(?:{_QUOTATION})[,.]?$", re.MULTILINE)
_ADOPTION_PATTERN = re.compile(r"\b(?:follow|adopt|apply|remember|from now)\b|遵守|照做|记住|以后", re.IGNORECASE)
_PRONOUN_PATTERN = re.compile(r"\b(?:i|me|my|we|our|you|your)\b|[我你咱]", re.IGNORECASE | re.ASCII)
_LIST_MARKER_PATTERN = re.compile(r"^(?:[-*+•#]+|\d{1,2}[.)、])\s+")
_TOPIC_CHANGE_PATTERN = re.compile(
    r"(?<=[;；])|(?<=,)(?= (?:and|also|oh|then|btw|anyway|um|plus)\b)|(?<=，)(?=另外|还有|還有|顺便|对了|然后|你先)",
    re.IGNORECASE,
)
_CODE_FENCE_PATTERN = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


def extract_request_text(exchange: Exchange) -> str:
    """Return the user's own words: no injected text, reply to a notification, quotation or introduced paste."""
    text = strip_injected_text(exchange.request.text)
    if parse_reply(text) or "threadkeeper fix " in text:
        return ""
    for introduction in _PASTE_INTRODUCTION_PATTERN.finditer(text, 0, 2 * EDGE_LENGTH):
        if not _ADOPTION_PATTERN.search(introduction[0]):
            text = text[: introduction.end()] + _find_closing_remark(text[introduction.end() :])
            break
    unquoted = _QUOTED_LINE_PATTERN.sub("", text)
    if unquoted != text and not _ADOPTION_PATTERN.search(unquoted) and not has_save_request(unquoted):
        text = unquoted
    return _REPORTED_QUOTATION_PATTERN.sub(lambda match: match[0].removesuffix(match["quotation"]) + "…", text)


def select_passages(request_text: str) -> list[str]:
    """Return the passages that can be durable, in order. Of a long message, only the likeliest ones."""
    passages = [passage.text for passage in split_user_passages(request_text)]
    indexes: Iterable[int] = range(len(passages))
    if len(passages) > thresholds.LONG_MESSAGE_PASSAGE_COUNT:
        # The user's own remarks address somebody, and surround what was pasted.
        ranked = sorted(
            indexes, key=lambda index: _rank_passage(passages[index], min(index, len(passages) - 1 - index))
        )
        cued = [index for index in ranked if signals.has_marker(passages[index])][: thresholds.MAX_CUED_PASSAGE_COUNT]
        indexes = sorted({*cued, *ranked[: thresholds.MAX_UNCUED_PASSAGE_COUNT]})
    return [passages[index] for index in indexes if phrases.has_content(passages[index])]


def select_replies(exchange: Exchange) -> list[Message]:
    """Return the replies that do not relay a notification."""
    return [reply for reply in exchange.replies if not phrases.NOTIFICATION_PATTERN.search(reply.text)]


def join_replies(replies: list[Message]) -> str:
    return "\n".join(reply.text for reply in replies)


def select_promises(replies: list[Message]) -> list[tuple[Message, str]]:
    """Return the sentences that resemble a promise, each with its reply."""
    promises = [(reply, sentence.text) for reply in replies for sentence in select_promise_sentences(reply.text)]
    if replies and is_short_reply(join_replies(replies)):
        intentions = [(replies[-1], sentence.text) for sentence in select_intention_sentences(replies[-1].text)]
        promises += [item for item in intentions if item not in promises and phrases.has_content(item[1])]
    return [item for item in promises if not item[1].endswith(("?", "？"))][: thresholds.MAX_PROMISE_COUNT]


def find_save_claim(replies: list[Message], is_save_requested: Callable[[], bool]) -> tuple[Message, str] | None:
    """Return the last sentence in which the agent claims to have saved something for later threads, with its reply."""
    for reply in reversed(replies):
        lines = filter(phrases.SAVE_WORD_PATTERN.search, _CODE_FENCE_PATTERN.sub("", reply.text).splitlines())
        for text in reversed([sentence.text for line in lines for sentence in split_sentences(line)]):
            is_claim = phrases.SAVE_CLAIM_PATTERN.search(text) or (
                phrases.SAVE_CONFIRMATION_PATTERN.search(text) and is_save_requested()
            )
            if (
                is_claim
                and not text.startswith((">", "|", '"', "“"))
                and not phrases.UNCLAIMED_SAVE_PATTERN.search(text)
            ):
                return reply, text
    return None


def has_save_request(request_text: str) -> bool:
    """Return whether the user asks the agent to remember something. They do so before or after a long paste."""
    edges = {re.sub(_QUOTATION, "…", text) for text in (request_text[:EDGE_LENGTH], request_text[-EDGE_LENGTH:])}
    return any(map(phrases.SAVE_REQUEST_PATTERN.search, edges)) and any(
        phrases.SAVE_REQUEST_PATTERN.search(passage.text) for passage in split_user_passages(request_text)
    )


def split_content_sentences(passage: str) -> list[str]:
    """Return the sentences of `passage` that have content, each on one line and without a list marker.

    A run-on sentence is split where its topic changes.
    """
    sentences = (normalize_sentence(sentence.text) for sentence in split_sentences(passage))
    return [part for sentence in sentences for part in _split_topics(sentence) if phrases.has_content(part)]


def normalize_sentence(sentence: str) -> str:
    return _LIST_MARKER_PATTERN.sub("", " ".join(sentence.split()))


def _split_topics(sentence: str) -> list[str]:
    if estimate_token_count(sentence) < thresholds.RUN_ON_TOKEN_COUNT:
        return [sentence]
    return [part.strip(" ,，;；") for part in _TOPIC_CHANGE_PATTERN.split(sentence)]


def _rank_passage(text: str, edge_distance: int) -> tuple[bool, int]:
    return edge_distance > 0 and not _PRONOUN_PATTERN.search(text), edge_distance


def _find_closing_remark(pasted_text: str) -> str:
    """Return the last of several paragraphs if it speaks in the first person, as the user does after a paste."""
    paste, separator, remark = pasted_text.strip().rpartition("\n\n")
    return separator + remark if paste and re.search(r"\b(?:I|me|we|btw|also)\b|我|另外", remark, re.IGNORECASE) else ""
