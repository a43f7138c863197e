"""Finds the last day on which a temporary rule applies."""

import re
from datetime import date, timedelta

from threadkeeper.detectors.rules.dates import DateSpan, find_dates
from threadkeeper.detectors.rules.phrases import compile_pattern
from threadkeeper.detectors.rules.rule import CODE_SPAN_PATTERN, Rule

_FLAGS = re.IGNORECASE | re.ASCII
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
_LIMIT_PREFIX_PATTERN = re.compile(
    r"(?:\b(?:until|till?|through|thru|expires?(?: on)?|expiry|valid (?:to|until)|ends?(?: on)?|lifts(?: on)?"
    r"|(?:remove|delete|drop) (?:this )?(?:\w+ )?(?:after|on)|for the rest of)"
    rf"\W{{1,3}}(?:after )?(?:(?:the )?end of |and including |at least |the |[\w .]{{1,30}} on )?{_WEEKDAY}"
    r"|(?:有效期[至到]?|截止(?:日期|时间)?[到至于]?|直[到至]|(?:持续|暂停|冻结|封版|保留|有效|延期)[到至]|即日起[到至]"
    r"|过期时间)\W{0,3})$",
    _FLAGS,
)
_LIMIT_SUFFIX_PATTERN = re.compile(
    r"\s*(?:[（(][^()（）]{1,8}[)）])?\s*(?:[之以]?前(?![的后端])|为止|止|到期|截止|[之以]?后(?:失效|作废|删除)"
    r"|失效|过期)"
)
_BEFORE_PREFIX_PATTERN = re.compile(rf"\b(?:before|by|prior to) (?:the end of )?{_WEEKDAY}$", _FLAGS)
_RANGE_PREFIX_PATTERN = re.compile(
    r"(?:\d(?:st|nd|rd|th)?|[日号月]|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*)"
    r"\s*(?:to|and|[–—~～至到]|- )\s*$",
    _FLAGS,
)
_RANGE_SUFFIX_PATTERN = re.compile(r"\s*[至到~～–—-]\s*(?:(\d\d?) ?月 ?)?(\d\d?) ?[日号]")
_END_PREFIX_PATTERN = re.compile(
    r"\b(?:until|till)\b[^.;]*$|\b(?:resumes?|back|returns?|reopens|ending|no later than)(?: on| in)? $"
    r"|(?:临时|暂时|暂停|暂不|先别|先不|休假|请假|出差|试行|试用)[^。；]*[到至]\s*$",
    _FLAGS,
)
_END_SUFFIX_PATTERN = re.compile(
    r"\s*(?:[之以]?后|再|才)?(?:结束|恢复|解除|解封)(?![了的])|[^，。；:：)）]{1,10}(?:之前(?!的)|为止)"
)
_START_PREFIX_PATTERN = re.compile(r"(?:\b(?:since|from|as of|added|noted|updated)|[(（自从])\W*$", _FLAGS)
_DAY_RANGE_PATTERN = re.compile(r"[A-Za-z.]+ \d\d? ?[-–]")
_PERIOD_PREFIX_PATTERN = re.compile(r"(?:\b(?:for|during|throughout|week of|only (?:in|on)) |仅[限在]?\s*)$", _FLAGS)
_PERIOD_SUFFIX_PATTERN = re.compile(r"\s*(?:only\b|期间|当[天周月]|这一?周)", _FLAGS)
_TEMPORARY_PATTERN = compile_pattern(
    r"temp|temporar\w+|only|freeze|frozen|for now|this (?:week|month|sprint)|^\W*(?:for|during|throughout)",
    r"临时|暂|仅|只|冻结|期间",
)
_RECORD_PATTERN = compile_pattern(
    r"(?:we|i|it|they) \w{2,}ed|^\W*(?:the |our )?(?:\w+ )?(?:data(?:set)?s?|backtests?)(?= \w+s\b| run| span)"
    r"|was|were|had|did|used to|lasted|ran|(?<!is )(?<!are )(?<!be )(?<!stays )(?:\w{3,}ed|written|made|built|sent"
    r"|sold|taken)"
    r" (?:on or )?(?:before|until|through|between|from|by|prior|during)"
    r"|(?:data|records?|rows|logs|orders|invoices|entries|files|history|covers?|spans?|figures) (?:from|before"
    r"|until|through|for|between|up)",
    r"曾|当时|以前我们|区间|时间范围|做过|用的是|前.{0,8}的(?:数据|记录|订单|日志|用户|文件|账|发票|版本)|前(?:创建"
    r"|注册|生成|写入|签订"
    r"|产生|提交|入库|发布|开具)的|数据(?:范围|截[止至]|覆盖)",
)
"""The date describes data or a past event, so the statement stays true."""
_DIRECTIVE_START_PATTERN = compile_pattern(
    r"must|should|don['’]t|do not|never|no|please|^\W*(?:before|by|prior)|\w+ (?:the|all)"
)
_SEQUEL_PATTERN = compile_pattern(
    r"then|after(?:wards| that)|thereafter|from then|since then", r"之后(?!失效|作废|删除)|此后|以后|届时|过后|到期后"
)
_WEEK_LENGTH = timedelta(days=6)


def find_deadline(rule: Rule) -> date | None:
    """Return the last day that the text of `rule` gives it, or None if it has no such limit."""
    return _find_text_deadline(CODE_SPAN_PATTERN.sub(lambda match: _mask_code(match[1]), rule.text))


def find_title_deadline(rule: Rule) -> date | None:
    """Return the last day that a heading or lead-in of `rule` gives to everything below it."""
    return next(filter(None, map(_find_text_deadline, rule.titles)), None)


def has_sequel(rule: Rule) -> bool:
    """Return whether `rule` also says what applies after its deadline, or holds a second rule."""
    return rule.has_phrase(_SEQUEL_PATTERN) or any(separator in rule.prose.rstrip(";；") for separator in ";；")


def _mask_code(code: str) -> str:
    dates = find_dates(code)
    return code if dates and dates[0].end - dates[0].start == len(code) else "`_`"


def _find_text_deadline(text: str) -> date | None:
    spans = find_dates(text)
    if not spans or _RECORD_PATTERN.search(text):
        return None
    deadlines = [deadline for span in spans if (deadline := _find_span_deadline(text, span))]
    # A later date, in whatever role, can extend the rule.
    return max(*deadlines, *(span.last_day for span in spans)) if deadlines else None


def _find_span_deadline(text: str, span: DateSpan) -> date | None:
    prefix, suffix = text[max(0, span.start - 60) : span.start], text[span.end :]
    if _DAY_RANGE_PATTERN.match(text, span.start, span.end):
        return span.last_day
    is_end = _END_PREFIX_PATTERN.search(prefix) or _END_SUFFIX_PATTERN.match(suffix)
    if is_end and not _START_PREFIX_PATTERN.search(prefix):
        return span.last_day
    if range_end := _RANGE_SUFFIX_PATTERN.match(suffix):
        month, day = int(range_end[1] or span.last_day.month), int(range_end[2])
        ends = find_dates(f"{span.last_day.year + (month < span.last_day.month)}-{month}-{day}")
        return ends[0].last_day if ends else None
    if (
        _LIMIT_PREFIX_PATTERN.search(prefix)
        or _LIMIT_SUFFIX_PATTERN.match(suffix)
        or _RANGE_PREFIX_PATTERN.search(prefix)
    ):
        return span.last_day
    if _BEFORE_PREFIX_PATTERN.search(prefix) and _DIRECTIVE_START_PATTERN.search(text[: span.start]):
        return span.last_day
    if (_PERIOD_PREFIX_PATTERN.search(prefix) or _PERIOD_SUFFIX_PATTERN.match(suffix)) and _TEMPORARY_PATTERN.search(
        text
    ):
        return span.last_day + (_WEEK_LENGTH if "week" in prefix.lower() or "周" in suffix[:4] else timedelta())
    return None
