"""Finds calendar dates in English and Chinese text. A date without a year is ambiguous, and is ignored."""

import calendar
import re
from datetime import date
from typing import NamedTuple

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_YEAR = r"(?P<year>20\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMATS = (
    rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"{_YEAR} ?年 ?(?P<month>\d\d?|十?[一二三四五六七八九十]) ?月(?: ?(?P<day>\d\d?) ?[日号]|份|底|末)?",
    rf"{_DAY}(?: of)? (?P<month>{_MONTH}),? {_YEAR}",
    rf"(?P<month>{_MONTH})(?: (?:\d\d? ?[-–] ?)?{_DAY})?,? {_YEAR}",
    rf"(?P<day>\d\d?)[/.](?P<month>\d\d?)[/.]{_YEAR}",
    rf"Q(?P<quarter>[1-4]),? {_YEAR}",
    rf"{_YEAR} ?年?[ -]?(?:Q|第)(?P<quarter>[1-4一二三四])(?:季度)?",
    rf"{_YEAR}[-/](?P<month>[01]\d)",
    rf"(?:(?<=end of )|(?<=until )|(?<=through )){_YEAR}",
    rf"{_YEAR} ?年(?:年?[底末])?",
)
_PATTERNS = [
    re.compile(rf"(?<![\w/.=-]){text}(?:(?<![ -~])|(?![\w/-]|\.\w))", re.IGNORECASE | re.ASCII) for text in _FORMATS
]
_YEAR_PATTERN = re.compile(r"20\d\d")
_CHINESE_NUMBERS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
_MONTH_COUNT = 12


class DateSpan(NamedTuple):
    """The days that `text[start:end]` denotes: one day, a month, a quarter or a year."""

    start: int
    end: int
    first_day: date
    last_day: date


def find_dates(text: str) -> list[DateSpan]:
    """Return the dates of `text` in order."""
    spans: list[DateSpan] = []
    for pattern in _PATTERNS if _YEAR_PATTERN.search(text) else ():
        for match in pattern.finditer(text):
            is_new = all(match.end() <= span.start or span.end <= match.start() for span in spans)
            if is_new and (days := _parse_days(match.groupdict())):
                spans.append(DateSpan(match.start(), match.end(), *days))
    return sorted(spans)


def remove_dates(text: str) -> str:
    for span in reversed(find_dates(text)):
        text = f"{text[: span.start]} {text[span.end :]}"
    return text


def _parse_days(fields: dict[str, str | None]) -> tuple[date, date] | None:
    year = int(fields["year"] or 0)
    month, day, quarter = (_parse_number(fields.get(name)) for name in ("month", "day", "quarter"))
    try:
        if day and next(iter(fields)) == "day" and str(fields["month"]).isdecimal():
            # 03/04/2026 is in March or in April, depending on the author's locale.
            days = [date(year, *pair) for pair in ((month, day), (day, month)) if pair[0] <= _MONTH_COUNT]
            return min(days), max(days)
        if day:
            return date(year, month, day), date(year, month, day)
        first, last = (3 * quarter - 2, 3 * quarter) if quarter else (month, month) if month else (1, _MONTH_COUNT)
        return date(year, first, 1), date(year, last, calendar.monthrange(year, last)[1])
    except ValueError:
        return None


def _parse_number(text: str | None) -> int:
    if not text or text.isdecimal():
        return int(text or 0)
    names, name = (_MONTH_NAMES, text[:3].lower()) if text.isascii() else (_CHINESE_NUMBERS, text)
    return names.index(name) + 1 if name in names else _MONTH_COUNT + 1
