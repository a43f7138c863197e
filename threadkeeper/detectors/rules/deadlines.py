"""Finds the last day on which a temporary rule applies."""

import re
from datetime import date, timedelta

from threadkeeper.detectors.rules.dates import MONTH_NAME, DateSpan, find_dates
from threadkeeper.detectors.rules.phrases import LOG_TITLE_PATTERN, UPDATE_TITLE_PATTERN, compile_pattern
from threadkeeper.detectors.rules.rule import CODE_SPAN_PATTERN, Rule, is_stamp

_FLAGS = re.IGNORECASE | re.ASCII
_LEAD = r"(?:(?:the |end of |end-|mid-|and including |at least |after |(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )*)"
_LIMIT_PREFIX_PATTERN = re.compile(
    r"(?:\b(?:until|till?|through|thru|up to|expir\w+(?: date)?|(?:valid|good|runs?|extended) to|end(?:s"
    r"|ing)?(?: date)?"
    r"|lifts|lapses|sunsets?|deadline(?: is)?|due|resumes?|back|returns?|returning|reopens|no later than"
    r"|for the rest of"
    r"|(?:remove|delete|drop|revert) (?:this )?(?:\w+ )?(?:after|on))"
    rf"\W{{1,3}}(?:(?:on|at|in|by) )?{_LEAD}"
    r"|\b(?:until|till|ahead of)\b[^.;]*"
    r"|(?:\b(?:bis(?: zum| einschließlich| ende)?|hasta(?: el)?|jusqu['’](?:au|à|en)|fino al?|até)|(?:^|\s)[Дд]о) "
    r"|(?:有效期[至到]?|截止(?:日期|时间)?[到至于]?|直[到至]|(?:持续|冻结|封[版网]|保留|有效|延[期长]|用)[到至]"
    r"|即日起[到至]"
    r"|(?:过期|到期|失效)(?:时间|日期?))\W{0,3}"
    r"|(?:临时|暂|先别|先不|[休请放].?假|出差|试行|试用|维护|活动|停)[^。；]*[到至]\s*)$",
    _FLAGS,
)
_LIMIT_SUFFIX_PATTERN = re.compile(
    r"\s*(?:[（(][^()（）]{1,8}[)）]|[\d:]{4,8}|[)）](?=之前))?\s*(?:[之以]?前(?![后端往])|为止|止|まで|까지|到期"
    r"|截止|失效|过期"
    r"|(?:[之以]?后|再|才)?(?:失效|作废|删除|结束|恢复|解除|解封|回来)(?![了的])|[^，。；:：)）]{1,16}(?:之前(?!的)"
    r"|为止|结束前)|[，,]在此之?前)"
)
_CHINESE_BEFORE_PATTERN = re.compile(r"\s*[之以]?前")
_CHINESE_DIRECTIVE_PATTERN = re.compile(
    r"[不别別勿禁先暂暫都须須需要请請每]|一律|[统統]一|[临臨][时時]|务必|记得|改[用走]|有效"
)
"""Without one of these, "before that date" describes the past, because Chinese verbs have no tense."""
_START_PREFIX_PATTERN = re.compile(r"(?:\b(?:since|from|as of|added|noted|updated)|[自从])\W*$|[(（]$", _FLAGS)
_OPEN_END_PATTERN = compile_pattern(r"further notice|i say|told otherwise", r"另行通知")
_RANGE_PREFIX_PATTERN = re.compile(
    rf"(?:\d(?:st|nd|rd|th)?|[日号月]|{MONTH_NAME})\s*(?:to|and|[–—~～至到→]|- )\s*{_LEAD}$", _FLAGS
)
_RANGE_SUFFIX_PATTERN = re.compile(
    r"\s*[至到~～–—-]\s*(?:(\d\d?) ?[月/-] ?(\d\d?)\b(?![/-])|(\d\d?) ?[日号])", re.ASCII
)
_DAY_RANGE_PATTERN = re.compile(r"(?:[A-Za-z.]+ )?\d\d? ?(?:–|-(?=\d\d?[ ,]))")
_BEFORE_PREFIX_PATTERN = re.compile(rf"\b(?:before|by|prior to) (?:[\w ]{{1,30}} on )?{_LEAD}$", _FLAGS)
_PERIOD_PREFIX_PATTERN = re.compile(
    rf"(?:\b(?:for|during|throughout|week of|month of|in|on) {_LEAD}|(?:仅[限在]?|截至|在)\s*)$", _FLAGS
)
_PERIOD_SUFFIX_PATTERN = re.compile(
    r"\s*(?:only\b|[^，。；]{0,8}期间|当[天周月]|[这那]一?个?[周月天]|[之以]?内)", _FLAGS
)
_TEMPORARY_PATTERN = compile_pattern(
    r"temp|temporar\w+|freeze|frozen|pause[d]?|for now|this (?:week|month|sprint)|^\W*(?:for|during|throughout|only)",
    r"临时|暂[停时不缓]|仅限|冻结|先[别不用]",
)
_PAST_PATTERN = compile_pattern(
    r"(?:we|i|it|they) (?!need)\w{2,}ed|was|were|had|did|used to|lasted|ran|came|went|took|began|lost|broke"
    r"|happened|reached|(?<!be )(?<!is )(?:ended|expired|started|launched|caused)",
    r"曾|[当那]时|[當那]時|已存在|以前我们|[做出]过|用的是|已于|后来|叫|一直",
)
"""The clause reports a past event, so it stays true."""
_DATA_PREFIX_PATTERN = re.compile(
    r"(?:\b(?!(?:is|are|be|been|being|stays?|remains?|keep|it|them)\b)\w+ (?:\w{3,}ed|written|made|built|sent|sold"
    r"|taken|born)"
    r" (?:on or )?(?:before|until|through|between|from|by|prior|during|up|in|on)"
    r"|\b(?:data(?:sets?)?|records?|rows|logs|orders|invoices|entries|events|files|history|photos|figures|metrics"
    r"|tickets"
    r"|transactions|commits|backtests?|snapshots?|covers?|spans?|(?:any|every)thing(?= from)|window|range"
    r"|period(?= is)|year)"
    r" (?:(?:goes|runs?|spans?|is|covers?) (?:until )?|(?=from|before|through|for|between|up|in|of|dated))"
    r"|区间|范围|剔除|排除|统计|(?:数据|训练集|样本|语料)(?:截[止至]|覆盖|到|只到))[^,;，；]*$",
    _FLAGS,
)
_DATA_SUFFIX_PATTERN = re.compile(
    r"\s*(?:[至到~～–—-][\d 年月日号/-]+)?(?:[之以]?前|期间|之间)?\s*(?:的|(?:创建|注册|开通|生成|写入|签订|产生"
    r"|入库|开具|购买|入职)(?:的|[)）])"
    r"|(?:提交|发布|上传|上线)的)(?![\w ]{0,12}(?:之前|期间))| (?:ge|er|an|ein|be|ver)[a-zäöü]+(?:te|ene)n? [A-ZÄÖÜ]"
)
"""The date selects data, as in `rows written before…` and `…之前的订单`, so the statement stays true."""
_CLAUSE_END_PATTERN = re.compile(r"[;；，。]|, | (?:because|since|so|which|while|as) ")
_MAX_FRONTED_LENGTH = 14
_DIRECTIVE_START_PATTERN = compile_pattern(
    r"must|should|don['’]t|do not|never|no|nobody|nothing|please|^\W*(?:before|by|prior)|\w+ (?:the|all|me)"
)
_PROHIBITION_PATTERN = compile_pattern(r"^\W*(?:don['’]t|do not|no)")
_SEQUEL_PATTERN = compile_pattern(
    r"then|after(?:wards| that)|thereafter|from then|since then", r"之后(?!失效|作废|删除)|此后|以后|届时|过后|到期后"
)
_WEEK_LENGTH = timedelta(days=6)


def find_deadline(rule: Rule) -> date | None:
    """Return the last day that the text of `rule` gives it, or None if it has no such limit."""
    return _find_text_deadline(_mask_code_spans(rule.text))


def find_possible_deadline(rule: Rule) -> date | None:
    """Return the last day that `rule` mentions, unless its dates only say when it was written or when it started."""
    text = _mask_code_spans(rule.text)
    spans = find_dates(text)
    if rule.is_log_entry or rule.statement.is_lead_in or _OPEN_END_PATTERN.search(text):
        return None
    has_other_date = any(not is_stamp(text, span) for span in spans)
    return max(span.last_day for span in spans) if has_other_date else None


def find_title_deadline(rule: Rule) -> date | None:
    """Return the last day that a heading or lead-in of `rule` gives to its statements. A log's period is none."""
    titles = (
        title for title in rule.titles if not (LOG_TITLE_PATTERN.search(title) or UPDATE_TITLE_PATTERN.match(title))
    )
    return next(filter(None, map(_find_text_deadline, titles)), None)


def has_sequel(rule: Rule) -> bool:
    """Return whether `rule` also says what applies after its deadline, or holds a second rule."""
    return rule.has_phrase(_SEQUEL_PATTERN) or any(separator in rule.prose.rstrip(";；") for separator in ";；")


def _mask_code_spans(text: str) -> str:
    return CODE_SPAN_PATTERN.sub(lambda match: _mask_code(match[1]), text)


def _mask_code(code: str) -> str:
    dates = find_dates(code)
    return code if dates and dates[0].end - dates[0].start == len(code) else "`_`"


def _find_text_deadline(text: str) -> date | None:
    spans = find_dates(text)
    if not spans or _OPEN_END_PATTERN.search(text) or any(_describes_record(text, span) for span in spans):
        return None
    deadlines = [deadline for span in spans if (deadline := _find_span_deadline(text, span))]
    # A later date, in whatever role, can extend the rule.
    return max(*deadlines, *(span.last_day for span in spans)) if deadlines else None


def _describes_record(text: str, span: DateSpan) -> bool:
    """Return whether the date belongs to data or to a past event. A reason in another clause does not count."""
    prefix = _CLAUSE_END_PATTERN.split(text[: span.start])[-1]
    suffix, *later_clauses = _CLAUSE_END_PATTERN.split(text[span.end :])
    if len(prefix) + len(suffix) <= _MAX_FRONTED_LENGTH and later_clauses:
        suffix += f", {later_clauses[0]}"
    return bool(
        _PAST_PATTERN.search(f"{prefix} {suffix}")
        or _DATA_PREFIX_PATTERN.search(prefix)
        or _DATA_SUFFIX_PATTERN.match(suffix)
    )


def _find_span_deadline(text: str, span: DateSpan) -> date | None:
    prefix, suffix = text[: span.start], text[span.end :]
    if range_end := _RANGE_SUFFIX_PATTERN.match(suffix):
        month, day = int(range_end[1] or span.last_day.month), int(range_end[2] or range_end[3])
        ends = find_dates(f"{span.last_day.year + (month < span.last_day.month)}-{month}-{day}")
        return ends[0].last_day if ends else None
    if _is_limit(prefix, suffix) or _DAY_RANGE_PATTERN.match(text, span.start, span.end):
        return span.last_day
    if _is_period(prefix, suffix):
        return span.last_day + (_WEEK_LENGTH if "week" in prefix.lower() or "周" in suffix[:4] else timedelta())
    return None


def _is_limit(prefix: str, suffix: str) -> bool:
    if _CHINESE_BEFORE_PATTERN.match(suffix) and not _CHINESE_DIRECTIVE_PATTERN.search(prefix + suffix):
        return False
    return bool(
        (_LIMIT_PREFIX_PATTERN.search(prefix) and not _START_PREFIX_PATTERN.search(prefix))
        or _LIMIT_SUFFIX_PATTERN.match(suffix)
        or _RANGE_PREFIX_PATTERN.search(prefix)
        or (_BEFORE_PREFIX_PATTERN.search(prefix) and _DIRECTIVE_START_PATTERN.search(prefix))
    )


def _is_period(prefix: str, suffix: str) -> bool:
    """Return whether the rule applies only within the date, as in `For Q3 2026 only`."""
    if _PERIOD_SUFFIX_PATTERN.match(suffix) or (prefix.endswith(" on ") and _PROHIBITION_PATTERN.match(prefix)):
        return True
    return bool(_PERIOD_PREFIX_PATTERN.search(prefix) and _TEMPORARY_PATTERN.search(prefix + suffix))
