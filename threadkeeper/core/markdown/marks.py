"""Recognizes the wording with which authors mark text as obsolete or as an example."""

import re

_FLAGS = re.IGNORECASE | re.VERBOSE
_MAX_MARK_LENGTH = 200
_OBSOLETE_WORDS = r"""(?:
    superseded|obsolete|deprecated|outdated|out\ of\ date|retired|archived|expired|revoked|rescinded|withdrawn
    |historical|no\ longer\ (?:appl(?:y|ies|icable)|valid|used|in\ (?:use|effect|force)|current|true)
    |已经?(?:废弃|废止|废除|作废|弃用|过时|过期|失效|归档|停用|取消|撤销)|废弃|作废|弃用|过时|失效|不再(?:适用|使用|生效|执行)|廃止
)"""
_OBSOLETE_NOUNS = r"""(?:
    rules?|conventions?|guidelines?|instructions?|notes?|decisions?|practices?|approach(?:es)?|workflows?|process|setup
    |polic(?:y|ies)|preferences?|context|background|stack|sections?|的?(?:规则|规范|约定|做法|方案|流程|记录|内容|决策|背景|说明)
)"""
_OBSOLETE_TITLE_PATTERN = re.compile(
    rf"""
    ^(?:{_OBSOLETE_WORDS}|(?:project\ |decision\ |version\ |revision\ |change\ )?history|archives?|previously|formerly
        |old|timeline|how\ we\ got\ here
        |历史|歷史|归档|存档|大事记|沿革|(?:变更|修订|版本|演进)历史)
        (?:\s*(?:/|and|&)\s*\w+)?\ ?{_OBSOLETE_NOUNS}?\s*(?:$|[(（:：,，—–]|-\ )
    | ^(?:legacy|previous|former|past|earlier|旧版?|以前|过去|早期|曾经)\ ?{_OBSOLETE_NOUNS}(?![a-z])
    | (?:[(（\[【—–]|\ -)\s*(?:{_OBSOLETE_WORDS}|old\)|旧[版）)])
    | \bdo(?:\ not|n['’]t)\ follow\W*$ | \bkept\ (?:only\ )?for\ (?:reference|history|the\ record)
    | \bfor\ the\ record\ only\b | 留着?备查
    | \bwe\ used\ to\b | \bno\ longer\ appl(?:y|ies)\b | 不再适用 | 仅[供作](?:存档|留档|历史)
    | (?:以下|下列|下面).{{0,12}}(?:废弃|作废|失效|过时)
    """,
    _FLAGS,
)
_OBSOLETE_STATEMENT_PATTERN = re.compile(
    rf"""
    ^\W*[(（\[【]\s*(?:[这此本该]条)?(?:{_OBSOLETE_WORDS}|old\b|旧)
    | ^\W*(?:{_OBSOLETE_WORDS}|old|previously|formerly|history|was|旧|历史|以前|原先)\ ?{_OBSOLETE_NOUNS}?
        \W{{0,3}}(?:[(（][^()（）]*[)）])?\W{{0,2}}(?:[:：—]|\ -\ )
    | [(（\[【]\s*(?:now\ |status:\ ?|此条|本条)?{_OBSOLETE_WORDS}[^()（）]*[)）\]】]\W*$
    | (?:←|<-|——|[，,]\s*(?=[这此本该]条))\s*(?:[这此本该]条|this\ is\ )?{_OBSOLETE_WORDS}\W*$
    | \|\s*{_OBSOLETE_WORDS}\s*\|
    """,
    _FLAGS,
)
_OBSOLETE_NOTICE_PATTERN = re.compile(
    rf"""
    \W*(?:this\ (?:rule\ )?(?:is\ |was\ |has\ been\ )?|now\ |[此本该]条(?:规则)?)?{_OBSOLETE_WORDS}
    (?:\W*$|\s*[,，:：;；—–-]|\ (?:on|as\ of|since|by|in)\ )
    """,
    _FLAGS,
)
_OBSOLETE_STATUS_PATTERN = re.compile(
    rf"(?:\bstatus|状态)\ ?[:：=]\ ?[\"']?(?:{_OBSOLETE_WORDS}|inactive|replaced)|^<!--\s*{_OBSOLETE_WORDS}", _FLAGS
)
_EXAMPLE_WORDS = r"""(?:
    (?:(?:good|bad|correct|incorrect|wrong|right|counter|usage|positive|negative)[\ _-]?)?(?:examples?|samples?)
    |good|bad|weak|poor|better|wrong|right|correct|incorrect|e\.g\.?|for\ example|for\ instance
    |like\ this
    |not\ (?:like\ )?this|(?:write|say)\ this
    |(?:正确|错误|正面|反面|好的?|坏的?|差的?)(?:示例|例子|示范|写法)
    |示例|范例|样例|例子|例如|比如|举例|正例|反例|正确|错误
)"""
_EXAMPLE_TITLE_PATTERN = re.compile(
    rf"^{_EXAMPLE_WORDS}\s*(?:\d*$|[(（:：|/]|vs\b)"
    r"|^(?:examples?|sample)\b|(?:\bexamples?|like\ this|示例|例如|样例)\W*$",
    _FLAGS,
)
_EXAMPLE_STATEMENT_PATTERN = re.compile(
    rf"^\W*{_EXAMPLE_WORDS}\W{{0,3}}[:：]|^(?:for\ example|e\.g\.|例如|比如)|^[✅❌✓✗✔✘👍👎]\W{{0,3}}[`\"“「]", _FLAGS
)
_TITLE_DECORATION_PATTERN = re.compile(r"^[\W\d_]+|[*_`]")


def is_obsolete_title(title: str) -> bool:
    """Return whether the heading or lead-in `title` introduces history or rules that no longer apply."""
    return title.startswith("~~") or _OBSOLETE_TITLE_PATTERN.search(_normalize_title(title)) is not None


def is_example_title(title: str) -> bool:
    return _EXAMPLE_TITLE_PATTERN.search(_normalize_title(title)) is not None


def has_obsolete_mark(sentence: str) -> bool:
    """Return whether `sentence` starts or ends with a label such as `[superseded]`."""
    return _OBSOLETE_STATEMENT_PATTERN.search(_shorten_text(sentence)) is not None


def is_obsolete_notice(sentence: str) -> bool:
    """Return whether `sentence`, such as `(No longer true.)`, only withdraws the sentences before it."""
    return _OBSOLETE_NOTICE_PATTERN.match(sentence) is not None


def has_example_mark(sentence: str) -> bool:
    return _EXAMPLE_STATEMENT_PATTERN.match(sentence[:_MAX_MARK_LENGTH]) is not None


def has_obsolete_status(metadata: str) -> bool:
    """Return whether an HTML comment or front matter has a field such as `status: superseded`."""
    return _OBSOLETE_STATUS_PATTERN.search(metadata) is not None


def _normalize_title(title: str) -> str:
    return _TITLE_DECORATION_PATTERN.sub("", _shorten_text(title)).rstrip(":： ")


def _shorten_text(text: str) -> str:
    """Return the start and the end of `text`, which bounds the time of a pattern search."""
    return text if len(text) <= 2 * _MAX_MARK_LENGTH else f"{text[:_MAX_MARK_LENGTH]} {text[-_MAX_MARK_LENGTH:]}"
