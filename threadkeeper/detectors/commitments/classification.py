"""Decides whether an exchange holds a durable item, and which sentences state it."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from threadkeeper.core.commitments import Citation, Occurrence
from threadkeeper.core.findings import build_evidence
from threadkeeper.core.threads import Exchange, FileWrite, Message
from threadkeeper.detectors.commitments import phrases, prose, signals, thresholds
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.passages import format_exchange_input, format_reply_input

type PreviousExchangeFinder = Callable[[Exchange], Exchange | None]

_MAX_WRITE_COUNT = 8
_MAX_WRITTEN_TEXT_LENGTH = 4000


class ScoredText(NamedTuple):
    confidence: float
    message: Message
    text: str


class Candidate:
    """The texts of one exchange that can state a durable item. Most exchanges need few of them without the model."""

    def __init__(self, exchange: Exchange, find_previous: PreviousExchangeFinder) -> None:
        self.exchange = exchange
        self.source = exchange.request
        """The user message that has the passages: for a bare "remember that", the one before."""
        self.request_text = prose.extract_request_text(exchange)
        self.replies = prose.select_replies(exchange) if self.request_text else []
        self.save_claim = prose.find_save_claim(self.replies, lambda: self.is_save_requested)
        if (self.save_claim or self.is_save_requested) and not self.passages:
            self._adopt_previous_request(find_previous(exchange))

    @functools.cached_property
    def is_save_requested(self) -> bool:
        return prose.has_save_request(self.request_text)

    @functools.cached_property
    def passages(self) -> list[str]:
        return prose.select_passages(self.request_text)

    @functools.cached_property
    def promises(self) -> list[tuple[Message, str]]:
        return prose.select_promises(self.replies)

    @property
    def has_promised_content(self) -> bool:
        return any(phrases.has_content(text) for _, text in self.promises)

    @functools.cached_property
    def reply_text(self) -> str:
        return prose.join_replies(self.replies)

    @functools.cached_property
    def marked_sentences(self) -> dict[str, list[str]]:
        """By passage, the sentences that the model also reads alone, because the others can drown them out."""
        sentences = {passage: prose.split_content_sentences(passage) for passage in self.passages}
        return {key: list(filter(signals.has_marker, items)) for key, items in sentences.items() if len(items) > 1}

    @functools.cached_property
    def wording(self) -> signals.ExchangeWording:
        return signals.ExchangeWording(self.request_text, self.reply_text, is_save_requested=self.is_save_requested)

    @functools.cached_property
    def exchange_input(self) -> str | None:
        has_texts = self.passages or self.promises
        return format_exchange_input(self.request_text, self.reply_text) if has_texts else None

    @property
    def model_inputs(self) -> list[str]:
        promises = (format_reply_input(self.request_text, text) for _, text in self.promises)
        sentences = itertools.chain.from_iterable(self.marked_sentences.values())
        return [*self.passages, *sentences, *promises, *filter(None, [self.exchange_input])]

    def _adopt_previous_request(self, previous: Exchange | None) -> None:
        if previous is None or previous.principal != self.exchange.principal:
            return
        if len(prose.select_replies(previous)) < len(previous.replies):
            # The user accepted a relayed notification, so the agent is applying an existing finding's fix.
            self.promises, self.save_claim = [], None
        elif self.is_save_requested:
            self.source = previous.request
            self.passages = prose.select_passages(prose.extract_request_text(previous))


def classify_exchanges(
    exchanges: Sequence[Exchange], inference: Inference | None, find_previous: PreviousExchangeFinder
) -> list[Occurrence | None]:
    """Return each exchange's durable item, if it has one. Without `inference`, only claimed saves are found."""
    candidates = [Candidate(exchange, find_previous) for exchange in exchanges]
    if inference is None:
        return [_build_occurrence(candidate, [], [], None) for candidate in candidates]
    texts = [text for candidate in candidates for text in candidate.model_inputs]
    probabilities = dict(zip(texts, inference.score_durability(texts), strict=True))
    for candidate in candidates:
        _add_unmarked_promise(candidate, probabilities, inference)
    return [_build_occurrence(item, *_score_texts(item, probabilities), inference) for item in candidates]


def _add_unmarked_promise(candidate: Candidate, probabilities: dict[str, float], inference: Inference) -> None:
    """If an exchange is more durable than its request, add the sentence of the reply that explains the difference."""
    if candidate.exchange_input is None or candidate.has_promised_content:
        return
    request_probability = max((probabilities[text] for text in candidate.passages), default=0.0)
    minimum = max(request_probability, thresholds.UNMARKED_PROMISE_DURABILITY)
    if probabilities[candidate.exchange_input] <= minimum or request_probability >= thresholds.WARNING_CONFIDENCE:
        return
    sentences = {
        format_reply_input(candidate.request_text, text): (reply, text)
        for reply in candidate.replies
        for text in prose.split_content_sentences(reply.text)
        if phrases.FUTURE_PATTERN.search(text)
    }
    probabilities.update(zip(sentences, inference.score_durability(list(sentences)), strict=True))
    best = max(sentences, key=probabilities.__getitem__, default=None)
    if best and probabilities[best] > minimum:
        candidate.promises.append(sentences[best])


def _score_texts(candidate: Candidate, probabilities: dict[str, float]) -> tuple[list[ScoredText], list[ScoredText]]:
    """Combine the model's `probabilities` with the other signals. Return the passages and the promises."""
    wording = candidate.wording
    exchange_probability = probabilities[candidate.exchange_input] if candidate.exchange_input else None

    def score_request(text: str, *, is_part: bool) -> float:
        probability = signals.blend_probabilities(probabilities[text], exchange_probability)
        if candidate.has_promised_content:  # The exchange can be durable because of its promise alone.
            probability = min(probability, probabilities[text])
        return wording.score_request(text, probability, is_part=is_part)

    def score_passage(passage: str) -> float:
        scores = [score_request(text, is_part=True) for text in candidate.marked_sentences.get(passage, [])]
        return max([score_request(passage, is_part=False), *scores])

    def score_promise(text: str) -> float:
        probability = probabilities[format_reply_input(candidate.request_text, text)]
        return wording.score_promise(text, signals.blend_probabilities(probability, exchange_probability))

    return (
        [ScoredText(score_passage(text), candidate.source, text) for text in candidate.passages],
        [ScoredText(score_promise(text), reply, text) for reply, text in candidate.promises],
    )


def _build_occurrence(
    candidate: Candidate, passages: list[ScoredText], promises: list[ScoredText], inference: Inference | None
) -> Occurrence | None:
    user_confidence = max((item.confidence for item in passages), default=0.0)
    promise = _select_promise(candidate, promises)
    confidence = max(user_confidence, promise.confidence if promise else 0)
    if confidence < thresholds.HINT_CONFIDENCE:
        return None
    has_promised_content = promise is not None and phrases.has_content(promise.text)
    is_instruction = (
        not has_promised_content
        or candidate.is_save_requested
        or user_confidence >= min(confidence, thresholds.WARNING_CONFIDENCE)
    )
    sentences = _select_sentences(candidate, passages, inference if is_instruction else None)
    if not sentences and not has_promised_content:
        return None
    citations = [_build_citation(candidate.exchange, candidate.source, " ".join(sentences))] if sentences else []
    if promise:
        citations.append(_build_citation(candidate.exchange, promise.message, promise.text))
    # A claim such as "saved to memory" adds nothing to the user's own words, and is false once it is quoted.
    is_claim_only = is_instruction and sentences and promise and _is_bare_save_claim(candidate, promise)
    exchange = candidate.exchange
    return Occurrence(
        request_id=exchange.request.id,
        runtime=exchange.runtime,
        thread_id=exchange.thread_id,
        timestamp=exchange.request.timestamp,
        kind="instruction" if is_instruction and sentences else "promise",
        confidence=round(confidence, 3),
        sentences=sentences,
        promise=prose.normalize_sentence(promise.text)
        if promise and has_promised_content and not is_claim_only
        else "",
        citations=tuple(citations),
        is_save_claimed=candidate.save_claim is not None,
        is_repetition=phrases.REPETITION_PATTERN.search(" ".join(sentences)) is not None,
        is_recalled=any(phrases.RECALL_PATTERN.search(reply.text) for reply in candidate.replies[:1]),
        writes=_select_writes(exchange),
        ended_at=max(message.timestamp for message in (exchange.request, *exchange.replies)),
    )


def _is_bare_save_claim(candidate: Candidate, promise: ScoredText) -> bool:
    return (promise.message, promise.text) == candidate.save_claim and not phrases.STANDING_PATTERN.search(promise.text)


def _select_promise(candidate: Candidate, promises: list[ScoredText]) -> ScoredText | None:
    """Return the best promise, preferably one that says what the agent will do."""
    accepted = [promise for promise in promises if promise.confidence >= thresholds.HINT_CONFIDENCE]
    if candidate.save_claim:
        # What the agent claims to have saved is the standing promise beside the claim, with or without the model.
        standing = [promise for promise in candidate.promises if phrases.STANDING_PATTERN.search(promise[1])]
        accepted += [ScoredText(thresholds.HINT_CONFIDENCE, *promise) for promise in standing]
        accepted.append(ScoredText(thresholds.SAVE_CLAIM_CONFIDENCE, *candidate.save_claim))
    if not accepted:
        return None
    best = max(
        accepted,
        key=lambda promise: (
            phrases.has_content(promise.text),
            not _is_bare_save_claim(candidate, promise),
            promise.confidence,
        ),
    )
    return best._replace(confidence=max(promise.confidence for promise in accepted))


def _select_sentences(candidate: Candidate, passages: list[ScoredText], inference: Inference | None) -> tuple[str, ...]:
    """Return the user's sentences that state the item. With `inference`, each passage is narrowed to those."""
    if passages:
        minimum = min(max(item.confidence for item in passages), thresholds.WARNING_CONFIDENCE)
        texts = [item.text for item in passages if item.confidence >= minimum]
    else:
        texts = list(filter(signals.has_marker, candidate.passages)) or candidate.passages[:1]
    sentences = [sentence for text in texts for sentence in _narrow_passage(candidate, text, inference)]
    return tuple(dict.fromkeys(sentences))[: thresholds.MAX_SENTENCE_COUNT]


def _narrow_passage(candidate: Candidate, passage: str, inference: Inference | None) -> list[str]:
    sentences = prose.split_content_sentences(passage)
    if inference is None or len(sentences) < 2:
        return sentences
    texts = [passage, *sentences]
    passage_score, *scores = map(candidate.wording.score_request, texts, inference.score_durability(texts), strict=True)
    if max(scores) < passage_score * thresholds.SENTENCE_CONFIDENCE_RATIO:
        return [" ".join(sentences)]  # The sentences are durable only together.
    selected: list[str] = []
    for previous, sentence, score in zip(["", *sentences], sentences, scores, strict=False):
        if score >= max(scores) * thresholds.SENTENCE_CONFIDENCE_RATIO:
            needs_antecedent = not "".join(selected).endswith(previous) and phrases.ANAPHOR_PATTERN.search(sentence)
            selected.append(f"{previous} {sentence}" if needs_antecedent else sentence)
    return selected


def _select_writes(exchange: Exchange) -> tuple[FileWrite, ...]:
    writes = [write for write in exchange.writes if write.path.lower().endswith((".md", ".mdc", ".txt"))]
    return tuple(
        msgspec.structs.replace(write, text=write.text[:_MAX_WRITTEN_TEXT_LENGTH])
        for write in writes[-_MAX_WRITE_COUNT:]
    )


def _build_citation(exchange: Exchange, message: Message, text: str) -> Citation:
    return Citation(
        path=exchange.path,
        line=message.line,
        quote=build_evidence(exchange.path, message.line, text).quote,
        thread_id=exchange.thread_id,
        message_id=message.id,
        timestamp=message.timestamp,
        role=message.role,
    )
