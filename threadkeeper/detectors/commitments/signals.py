"""Combines the durability model's probability with signals in the wording, which make different errors."""

import functools
from collections.abc import Mapping

from threadkeeper.core.patterns import compile_pattern
from threadkeeper.detectors.commitments import phrases, thresholds
from threadkeeper.inference.log_odds import compute_log_odds, compute_probability
from threadkeeper.inference.passages import has_durability_cue, is_short_reply

type Signals = dict[str, object]
"""A signal is present if its value is truthy."""

_SENTENCE_START = r"(?:^\W*|[.,;:!—] *|\b(?:please|pls|and|but|also|you|we|should|must|to) )"

# An explicit statement that the text applies beyond the current task.
_PERMANENCE_PATTERN = compile_pattern(
    r"\b(?:from (?:now|here on|here(?=[,.])|today|tomorrow|this point)|(?:going|moving) forward|henceforth"
    r"|next time|for good|forever|every (?:later|future)"
    r"|in (?:the )?future|future (?:\w+ )?(?:sessions?|threads?|conversations?|work)|permanent|in general"
    r"|as a rule|rule of thumb|(?:new|standing|house|ground|general|team|blanket) "
    r"(?:rule(?! for the)|policy|order|instruction)|a habit|no exceptions|lesson learned"
    r"|that's (?:the|our) (?:policy|rule))\b",
    r"(?:^|[\s，。；：！？、,.;:!?]|[你我们們啊那就但请請个這这说得])(?:以后|以後|之后都|之後都)(?!再[说說看]"
    r"|有空|再[^也]{1,4}[，。,])",
    r"以[后後](?:都|一律|统一)|今后|今後|往后|往後|从(?:现在|今|明天)|從(?:現在|今|明天)|今[天儿]起|即日起|教训"
    r"|下[次回]|长期|長期|[定立]了?[个条].{0,4}规[矩则]",
    r"a partir de a(?:hora|gora)|de ahora en adelante|daqui (?:pra|para|em)|dorénavant|désormais|à l'avenir"
    r"|à partir de maintenant|ab (?:jetzt|sofort)|künftig|in zukunft|d'ora in poi|これから|次回から|앞으로"
    r"|впредь|отныне",
)
# A quantifier over the agent's future work, which product requirements have too.
_UNIVERSAL_PATTERN = compile_pattern(
    rf"{_SENTENCE_START}(?:always|never(?! ?mind)|whenever|(?:every|each|any) ?time|stop \w+ing)\b",
    r"\b(?:don't|dont|do not|never)\b.{0,40}\b(?:ever|again|any ?more)\b",
    r"\b(?:when|if|before|after) (?:i (?:say|ask|paste|send|give|tell)|you|u)\b",
    r"\b(?:every|each|any(?:thing)?|all)\b.{0,30}\b(?:you|u) (?:write|make|add|give|send|hand|create|touch|do)\b",
    r"\b(?:every|each) (?:morning|evening|night|day|week|\w+day)\b",
    r"^\W*every\b|一律|一概|统一|統一|统统|凡是|但凡|只要是|任何|永远|永遠|始终|都要|都得|都用|都按|都先"
    r"|[别別]再|不要再|不准|不许|每天|每周",
    r"\b(?:siempre|nunca|toujours|jamais|immer|niemals|sempre)\b|必ず|常に|항상|всегда|никогда",
)
_DIRECTIVE_PATTERN = compile_pattern(
    r"(?:^\W*|[.!] |\bplease )(?:from now on,?|always|never(?! ?mind)|(?:don't|do not) ever) \w",
    r"(?:^|[。，请])(?:永远"
    r"|始终|总是|一直)",
)
# A convention or a fact of the user, their team or their environment.
_CONVENTION_PATTERN = compile_pattern(
    r"(?<!can )\bwe(?:'re| are)? (?:\w+ )?"
    r"(?:use|don't|dont|do not|can't|cannot|only|never|always|write|run|deploy|call|on)\b",
    r"\b(?:our|my) (?:\w+ )?(?:team|company|users|customers?|clients?|servers?|laptop|machine|policy|convention)\b",
    r"\b(?:fyi|btw|by the way|heads.up|for (?:context|the record|reference)|side note|so you know|(?:in"
    r"|for) this (?:repo|codebase)"
    r"|(?:around|in) here|i (?:live|work|use|prefer|hate|can't stand))\b",
    r"(?:我们|我們|咱们|咱|公司|团队|组里|项目里?)[^，。]{0,10}(?:都|只|全|不用|用的|不能|不让|规矩|规定|约定)",
    r"顺便说|对了|说一[声下]|背景|跟你说|哪有|习惯",
)
_RULE_REQUEST_PATTERN = compile_pattern(
    r"\b(?:make|create|add|write|update|record)(?: (?:a|an|the|that|this|it|as|my|your|new))* "
    r"(?:(?:cursor|global|project|claude|agent) rules?|rules?(?= (?:that|to|for (?:it|this|that)|so|\w+ing)\b"
    r"|[:.,]|$))",
    r"\bupdate (?:your )?memory\b(?! \w)|\b(?:remember|add|put|note)\b.{0,30}\b(?:claude|agents)[. ]md\b",
    r"[这這]条规则|以下(?:规则|規則|准则|约定)|[记記]住[这這以]",
)
_DEFECT_PATTERN = compile_pattern(
    r"\b(?:errors?|fail\w*|broken?|bugs?|crash\w*|fix|issue|(?:not|n't) work\w*)\b",
    r"报错|報錯|错误|錯誤|失败|问题|問題|修复|不了",
)
_INQUIRY_PATTERN = compile_pattern(
    r"^\W*(?:do (?:you|i|we)|does|should (?:i|we)|is (?:it|there)|are (?:you|there)|how (?:do|can|would)"
    r"|what if|imagine|suppose)\b",
    r"^\W*(?:是不是|要不要|该不该|怎么才能|如何|假如|假设)|在哪[^，。]{0,6}$",
)
_JOKE_PATTERN = compile_pattern(
    # Laughter that opens a message reacts to the previous reply.
    r"(?<=....)(?:\b(?:lol|lmao|(?:ha){2,}|jk)\b|哈{2,})|(?<!\S)/s$|[😂🤣🙃😜🤡😆😏]|笑死|狗头|开玩笑|谁再",
    r"(?<!not )\b(?:kidding|joking)\b|\bwhoever\b|^\W*(?:sure|yes|yeah),? (?:go ahead and|please) (?:always|never)\b",
    r"[.…] *(?:actually,? no|no,? wait|wait,? no)\b|[。…，] *(?:等等，?不[行对]|还是[别算]了)",
    r"^\W*oh,? (?:great|brilliant|wonderful|perfect|lovely|sure)\b|^\W*if (?:this|it|that) \w+.{0,40}\bi'(?:m|ll)\b",
)
_QUESTION_PATTERN = compile_pattern(r"[?？吗嗎呢]\W*$")
# What the user resolves to do, or has never done, themselves.
_RESOLUTION_PATTERN = compile_pattern(
    r"\bi(?:'m|'ve| am| have| can| will|'ll) (?:never|always)\b", r"^(?![^你]*你).*(?:再也不|我以后)"
)
_REQUEST_PATTERNS = {
    "directive": _DIRECTIVE_PATTERN,
    "repetition": phrases.REPETITION_PATTERN,
    "change": phrases.CHANGE_PATTERN,
    "defect": _DEFECT_PATTERN,
    "inquiry": _INQUIRY_PATTERN,
    "question": _QUESTION_PATTERN,
    "resolution": _RESOLUTION_PATTERN,
}

_COMPLETION_PATTERN = compile_pattern(
    r"^\W*(?:done|added|fixed|implemented|updated|set up)\b", r"^[^，。]{0,4}(?:[好完]了|已经?[加修改添实])"
)
_COMPLAINT_PATTERN = compile_pattern(
    r"\b(?:hard to|too (?:long|much|many)|(?:can't|couldn't|cannot) (?:follow|read|tell|understand)|confusing"
    r"|unreadable"
    r"|you (?:said|keep|never|didn't|didnt|forgot|broke)|why (?:did|didn't|didnt|do) you)\b",
    r"[看读听]不[懂过明下]|难[读懂]|太[长多乱啰难]|你[又把怎]|干嘛",
)
_WRITING_PATTERN = compile_pattern(
    r"\b(?:summar(?:y|ies)|analys[ie]s|answers?|repl(?:y|ies)|reports?|explanations?)\b|总结|總結|分析"
    r"|回[答复]|报告|汇报"
)
_ADVICE_PATTERN = compile_pattern(
    r"\b(?:you(?:'ll)? (?:can|need|should|want)|if you|let me know)\b|[你您].{0,6}(?:可以|遇到|需要)|如果|建议"
)


class ExchangeWording:
    """Computes the confidence of each text of one exchange."""

    def __init__(self, request_text: str, reply_text: str, *, is_save_requested: bool) -> None:
        self._request_text = request_text
        self._reply_text = reply_text
        self._is_save_requested = is_save_requested

    def score_request(self, text: str, probability: float, *, is_part: bool = False) -> float:
        """Return the confidence of the user's `text`. With `is_part`, the model read it without its passage."""
        is_permanent = _PERMANENCE_PATTERN.search(text) is not None
        signals = self._shared_signals | {
            # A short reply shows as well as a marker does that the text was not a task.
            "salience": self._shared_signals["short_reply"] or has_marker(text),
            "part": is_part,
            "long_request": self._shared_signals["long_request"] and not is_permanent,
            "permanence": is_permanent,
            "temporary": not is_permanent and phrases.TEMPORARY_PATTERN.search(text),
            **{name: pattern.search(text) for name, pattern in _REQUEST_PATTERNS.items()},
        }
        if signals["directive"] and signals["acknowledgement"] and signals["short_reply"] and not is_part:
            probability = max(probability, thresholds.ACKNOWLEDGED_RULE_DURABILITY)
        return _compute_confidence(probability, signals, thresholds.REQUEST_WEIGHTS)

    def score_promise(self, text: str, probability: float) -> float:
        """Return the confidence of the sentence `text` of the reply."""
        has_complaint = _COMPLAINT_PATTERN.search(self._request_edges) is not None
        is_permanent = _PERMANENCE_PATTERN.search(text) is not None
        signals = self._shared_signals | {
            "permanence": is_permanent,
            "temporary": not is_permanent and phrases.TEMPORARY_PATTERN.search(f"{self._request_edges} {text}"),
            "advice": _ADVICE_PATTERN.search(text),
            "complaint": has_complaint,
            "writing_complaint": has_complaint and _WRITING_PATTERN.search(self._request_edges),
            "completion": _COMPLETION_PATTERN.match(self._reply_text),
        }
        return _compute_confidence(probability, signals, thresholds.PROMISE_WEIGHTS)

    @functools.cached_property
    def _request_edges(self) -> str:
        text, length = self._request_text, thresholds.EDGE_LENGTH
        return text if len(text) <= 2 * length else f"{text[:length]}\n{text[-length:]}"

    @functools.cached_property
    def _shared_signals(self) -> Signals:
        edges = self._request_edges
        is_standing = phrases.STANDING_PATTERN.search(edges) is not None
        return {
            "bias": True,
            "acknowledgement": phrases.ACKNOWLEDGEMENT_PATTERN.match(self._reply_text),
            "short_reply": is_short_reply(self._reply_text),
            "long_request": len(self._request_text.encode(errors="replace")) > thresholds.LONG_REQUEST_BYTES,
            "save_request": self._is_save_requested or _RULE_REQUEST_PATTERN.search(edges),
            "joke": _JOKE_PATTERN.search(edges),
            "withdrawal": not is_standing and phrases.is_withdrawal(edges),
        }


def has_marker(text: str) -> bool:
    """Return whether the user's `text` has any wording that often marks a durable item."""
    patterns = (_PERMANENCE_PATTERN, _UNIVERSAL_PATTERN, _CONVENTION_PATTERN)
    return has_durability_cue(text) or any(pattern.search(text) for pattern in patterns)


def blend_probabilities(text_probability: float, exchange_probability: float | None) -> float:
    """Return the durability of a text, given that of its whole exchange if the model read it."""
    if exchange_probability is None:
        return text_probability
    own, overall = map(compute_log_odds, (text_probability, exchange_probability))
    return compute_probability(own + thresholds.EXCHANGE_SHARE * (overall - own))


def _compute_confidence(probability: float, signals: Signals, weights: Mapping[str, float]) -> float:
    if signals["withdrawal"]:
        return 0.0
    signal_weight = sum(weight for name, weight in weights.items() if signals[name])
    return compute_probability(thresholds.MODEL_WEIGHT * compute_log_odds(probability) + signal_weight)
