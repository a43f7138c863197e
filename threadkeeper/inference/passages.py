"""Cut messages into the passages that the durability model reads. Training and the product share this module."""

import re
from collections.abc import Iterator

from threadkeeper.core.sentences import TextSpan, split_sentences, strip_span

PASSAGE_TOKEN_COUNT = 56
QUERY_PREFIX = "Question: "
UPDATE_PREFIX = "Later: "
_REPLY_CONTEXT_TOKEN_COUNT = 24
_EXCHANGE_REQUEST_TOKEN_COUNT = 80
_EXCHANGE_REPLY_TOKEN_COUNT = 32
_SHORT_REPLY_BYTES = 400

_WIDE_CHARACTER_PATTERN = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef]")
_CLAUSE_END_PATTERN = re.compile(r"[，；、：]|[,;:](?=\s)")
_WHITESPACE_PATTERN = re.compile(r"\s")
_LETTER_PATTERN = re.compile(r"[^\W\d_]")
_YEAR_PATTERN = re.compile(r"(?<!\d)20\d\d(?!\d)")
_LINE_PATTERN = re.compile(r"[^\n]+")

_BLOCK_OPENING_PATTERN = re.compile(
    r"^[ \t]*(?:(`{3,}(?=[^`\n]*$)|~{3,})|<([A-Za-z][\w-]*)(?:[ \t][^<>\n]*)?>)", re.MULTILINE
)
_INLINE_LITERAL_PATTERN = re.compile(r"`[^`]+`|https?://[!-~]+|@[\w./\\-]+", re.ASCII)
_CODE_SYMBOL_PATTERN = re.compile(r"[{}\[\]<>=|\\/_$;()]|\d+")
_PASTED_LINE_PATTERN = re.compile(
    r"""
    [>|│┃├└┌╭╰⎿✓✔✗✘❯➜] | \$\ | PS\ [A-Z]: | [\w.-]+@[\w.-]+[:\ ]\S*\ ?[$%\#] | @@ | (?:\+\+\+|---)\ [ab]/ | diff\ --git
    | \[?(?:\d{4}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d | \[?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)\b[\]:\ ]
    | (?:Uncaught\ )?[\w.]*[a-z](?:Error|Exception|Warning): | (?:error|warning|fatal|hint)(?:\[\w+\])?:\
    | npm\ (?:ERR!|WARN|error)
    | Traceback\ \( | File\ ".*",\ line | at\ \S+\ ?\(.*[:)] | at\ \S+:\d | [\w./\\-]+\.\w+:\d+:\d+ | Caused\ by:
    | //|/\*|\*/|\#include|\#!/ | "[\w-]+":\ | </?[A-Za-z][\w-]*[\ >/].*>$
    | (?:def|class|func|fn|function)\ \w+\ ?[({:] | (?:const|let|var)\ \w+\ ?[=:] | import\ (?:[\w.]+;?$|.*\ from\ ['"])
    | from\ [\w.]+\ import\ | [\w.]+\ [+-]?=\ \S+$ | \} | .*(?:\{|\ \})$ | (?=.*\);$).*\w\(
    """,
    re.VERBOSE | re.ASCII,
)

_DURABILITY_CUE_PATTERN = re.compile(
    r"\b(?:always|never|from now|from here on|(?:going|moving) forward|in (?:the )?future|next time|remember"
    r"|memor(?:y|ize)|rules?|(?:claude|agents|gemini)\.md|stop \w+ing|i (?:hate|told|said|use)|prefer(?:ence)?"
    r"|we (?:use|don['’]?t|do not)|i(?:['’]?m| am) (?:on|using|an?)|(?:every|each) time|whenever|you keep"
    r"|keep in mind|by the way|btw|fyi|conventions?|in general|ever|again|any ?more|how many times)\b"
    r"|以后|以後|今后|今後|往后|往後|之后都|之後都|从现在|從現在|下次|记住|記住|记得|記得|记忆|記憶|规则|規則|规范|規範|约定|約定"
    r"|每次|每一次|不要再|别再|別再|一律|永远|永遠|始终|始終|总是|總是|禁止|中文(?:回|说|交流|输出)|用中文|说过|說過|习惯|習慣"
    r"|喜欢|喜歡|我是|我用|我的电脑|我的電腦|请注意|原则|原則|老是|不准|不许|不許|怎么又|你又|多少[次遍]",
    re.IGNORECASE | re.ASCII,
)
_PROMISE_PATTERN = re.compile(
    r"\b(?:from (?:now|here)|(?:going|moving) forward|in (?:the )?future|future (?:sessions?|threads?|conversations?)"
    r"|next time|i(?:['’]ll| will) (?:always|never|only|remember|make sure|be sure|keep|avoid|stop|stick|default|not"
    r"|no longer)|i won['’]t|won['’]t happen|(?:to|in|into|my) memory|noted|made a note|keep (?:that|this|it) in mind"
    r"|lesson learned|(?:added|saved|recorded|written|wrote|put)\b.{0,80}\b(?:(?:claude|agents|gemini|memory)\.md"
    r"|preferences?|my notes|(?:project|standing) rules?|rules file))\b"
    r"|以后|以後|今后|今後|往后|往後|从现在|從現在|下次|下回|记住|記住|记下|記下|记忆|記憶|我不再|不会再|不會再|后续我|後續我|之后我|之後我"
    r"|我都会|我都會|\bi(?:['’]ll| will)\b.{0,80}\b(?:every time|each time|whenever|by default)\b"
    r"|(?:写|寫|记|記|加|存)[进進到入].{0,20}(?:规则|規則|约定|偏好|备忘|(?:claude|agents|gemini|memory)\.md)"
    r"|à l'avenir|désormais|dorénavant|ab jetzt|ab sofort|künftig|a partir de a(?:hora|gora)|de ahora en adelante"
    r"|次回から|これからは|앞으로|впредь",
    re.IGNORECASE | re.ASCII,
)
_INTENTION_PATTERN = re.compile(
    r"\b(?:i['’]ll|i will|i['’]m going to|for myself|future|from this point|henceforth|from today)\b"
    r"|我[^，。]{0,12}(?:都|会|會|一定|不再)|[之此][后後]|后面|后续|接下来每",
    re.IGNORECASE | re.ASCII,
)


Passage = TextSpan


def split_user_passages(text: str) -> list[Passage]:
    """Return the user's prose in passages of about `PASSAGE_TOKEN_COUNT` tokens, cut at sentence ends.

    Fenced code, tagged blocks, quotations, tables and lines of code or logs are left out.
    """
    passages: list[Passage] = []
    for sentence in find_prose_sentences(text):
        for piece in _limit_length(text, sentence):
            if passages and _can_join(text, passages[-1], piece):
                start = passages[-1].start
                passages[-1] = Passage(text[start : piece.end], start, piece.end)
            else:
                passages.append(piece)
    return passages


def select_promise_sentences(reply: str) -> list[Passage]:
    """Return the sentences of `reply` that resemble a promise, or a claim to have saved something."""
    if not _PROMISE_PATTERN.search(reply):
        return []
    return [sentence for sentence in find_prose_sentences(reply) if _PROMISE_PATTERN.search(sentence.text)]


def select_intention_sentences(reply: str) -> list[Passage]:
    """Return the sentences that can be an unmarked promise. A long reply has none: its "I'll" is the task's plan."""
    sentences = find_prose_sentences(reply) if is_short_reply(reply) else ()
    return [sentence for sentence in sentences if _INTENTION_PATTERN.search(sentence.text)]


def is_short_reply(reply: str) -> bool:
    return len(reply.encode(errors="replace")) < _SHORT_REPLY_BYTES


def format_exchange_input(user_text: str, reply: str) -> str | None:
    """Return the model's input for a short exchange as a whole, or None if it is long or has no reply.

    The reply shows whether the agent took the message for a task, a joke or a rule.
    """
    if not is_short_reply(reply) or estimate_token_count(user_text[:2000]) > _EXCHANGE_REQUEST_TOKEN_COUNT:
        return None
    request, answer = (" ".join(item.text for item in find_prose_sentences(text)) for text in (user_text, reply))
    answer = answer[: _count_fitting_characters(answer, _EXCHANGE_REPLY_TOKEN_COUNT)]
    return f"Request: {request} Reply: {answer}" if request and answer else None


def format_dated_input(contextual_text: str) -> str:
    """Return the model's input for a statement with a date. It is durable if it still holds after that date.

    Every year becomes the same one, so that the result depends on the wording and not on the training data's years.
    """
    return f"Dated: {_YEAR_PATTERN.sub('2025', contextual_text)}"


def format_query_input(query: str) -> str:
    """Return the hypothesis that a note entails if it answers `query`."""
    return f"{QUERY_PREFIX}{query}"


def format_update_input(message: str) -> str:
    """Return the hypothesis that contradicts an earlier item if the user's `message` withdraws or replaces it."""
    return f"{UPDATE_PREFIX}{message}"


def format_reply_input(user_text: str, sentence: str) -> str:
    """Return the model's input for `sentence` of a reply: the start of the user's prose, then the sentence."""
    passages = split_user_passages(user_text[:2000])
    context = passages[0].text if passages else ""
    return f"User: {context[: _count_fitting_characters(context, _REPLY_CONTEXT_TOKEN_COUNT)]} Assistant: {sentence}"


def has_durability_cue(text: str) -> bool:
    """Return whether the user's `text` has a word that often marks a durable item. The list is broad on purpose."""
    return _DURABILITY_CUE_PATTERN.search(text) is not None


def estimate_token_count(text: str) -> float:
    """Return the approximate number of the model's tokens in `text`."""
    wide_count = 0 if text.isascii() else len(_WIDE_CHARACTER_PATTERN.findall(text))
    return wide_count * 0.87 + (len(text) - wide_count) / 3.5


def _count_fitting_characters(text: str, token_count: int) -> int:
    prefix = text[: token_count * 4]
    return int(len(prefix) * token_count / max(estimate_token_count(prefix), token_count))


def find_prose_sentences(text: str) -> Iterator[Passage]:
    """Yield the sentences of `text` that are outside code, logs, quotations and tables."""
    for start, end in _find_spans_outside_blocks(text):
        for line in _LINE_PATTERN.finditer(text, start, end):
            if _PASTED_LINE_PATTERN.match(line[0].strip()):
                continue
            yield from (sentence for sentence in split_sentences(text, *line.span()) if _is_prose(sentence.text))


def _find_spans_outside_blocks(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    unclosed_markers = set()
    for opening in _BLOCK_OPENING_PATTERN.finditer(text):
        fence, tag = opening.groups()
        marker = fence or f"</{tag}>"
        if opening.start() < start or marker in unclosed_markers:
            continue
        closing_index = text.find(marker, opening.end())
        if closing_index < 0 and tag:
            unclosed_markers.add(marker)
            continue
        yield start, opening.start()
        start = len(text) if closing_index < 0 else closing_index + len(marker)
    yield start, len(text)


def _is_prose(sentence: str) -> bool:
    words = _INLINE_LITERAL_PATTERN.sub("", sentence)
    # A Han character says as much as several Latin letters.
    letter_count = len(_LETTER_PATTERN.findall(words)) + 4 * len(_WIDE_CHARACTER_PATTERN.findall(words))
    return letter_count > max(1, 3 * len(_CODE_SYMBOL_PATTERN.findall(words)))


def _limit_length(text: str, sentence: Passage) -> Iterator[Passage]:
    """Cut a sentence that is far longer than a passage at clause ends, else at spaces, else anywhere."""
    start = sentence.start
    while True:
        window = text[start : min(sentence.end, start + 8 * PASSAGE_TOKEN_COUNT)]
        if estimate_token_count(window) <= 1.5 * PASSAGE_TOKEN_COUNT:
            break
        limit = _count_fitting_characters(window, PASSAGE_TOKEN_COUNT)
        cuts = [
            match.end()
            for pattern in (_WHITESPACE_PATTERN, _CLAUSE_END_PATTERN)
            for match in pattern.finditer(window, limit // 2, limit)
        ]
        end = start + (cuts[-1] if cuts else limit)
        yield from strip_span(text, start, end)
        start = end
    yield from strip_span(text, start, sentence.end)


def _can_join(text: str, first: Passage, second: Passage) -> bool:
    # A gap may hold a list number, which is no sentence of its own, but nothing else that was left out.
    gap = text[first.end : second.start].strip().rstrip(".")
    return (not gap or gap.isdecimal()) and estimate_token_count(text[first.start : second.end]) <= PASSAGE_TOKEN_COUNT
