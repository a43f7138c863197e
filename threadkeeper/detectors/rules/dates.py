"""Finds calendar dates in text. A date without a year is ambiguous, and is ignored."""

import calendar
import re
from datetime import date
from typing import NamedTuple

# English, German, French, Spanish, Portuguese, Italian and Russian.
_MONTH_NAMES = (
    "jan january januar janvier enero janeiro gennaio января",
    "feb february februar février febrero fevereiro febbraio февраля",
    "mar march märz mars marzo março марта",
    "apr april avril abril aprile апреля",
    "may mai mayo maio maggio мая",
    "jun june juni juin junio junho giugno июня",
    "jul july juli juillet julio julho luglio июля",
    "aug august août agosto августа",
    "sep sept september septembre septiembre setembro settembre сентября",
    "oct october oktober octobre octubre outubro ottobre октября",
    "nov november novembre noviembre novembro ноября",
    "dec december dezember décembre diciembre dezembro dicembre декабря",
)
_CHINESE_NUMBERS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
_NUMBERS = {
    name: number
    for number, (names, chinese) in enumerate(zip(_MONTH_NAMES, _CHINESE_NUMBERS, strict=True), start=1)
    for name in (*names.split(), chinese)
} | {"上": 1, "下": 2}
MONTH_NAME = rf"(?<![a-z])(?:{'|'.join(' '.join(_MONTH_NAMES).split())})(?![a-z])\.?"
_YEAR = r"(?P<year>20\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = rf"(?P<month>{MONTH_NAME})"
_FORMATS = (
    rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:T[\d:]+Z?)?",
    rf"{_YEAR} ?[年년] ?(?P<month>\d\d?|十?[一二三四五六七八九十]) ?[月월](?: ?(?P<day>\d\d?) ?[日号일]|份|底|末"
    rf"|中旬?)?",
    rf"(?:\d\d?[-–])?{_DAY}(?: of| de)?[ -]{_MONTH}(?:,| de)?[ -]{_YEAR}",
    rf"{_MONTH}(?: (?:\d\d? ?[-–] ?)?{_DAY})?(?:,| de| of)? {_YEAR}",
    rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
    rf"Q(?P<quarter>[1-4])(?:,| of)?[ /]{_YEAR}",
    rf"{_YEAR} ?年?[ -]?(?:Q|第|(?=.季度))(?P<quarter>[1-4一二三四])(?:季度[末底]?)?",
    rf"H(?P<half>[12]) {_YEAR}",
    rf"{_YEAR} ?年?(?P<half>[上下])半年",
    rf"{_YEAR}[-/](?P<month>[01]\d)",
    rf"(?:(?<=end of )|(?<=rest of )|(?<=until )|(?<=through )|(?<=summer )|(?<=spring )|(?<=autumn )){_YEAR}",
    rf"(?:(?<=for )|(?<=for the )|(?<=during )|(?<=during the )){_YEAR}(?= (?:[a-z]+ ){{0,2}}only)",
    rf"{_YEAR} ?年(?:年?[底末])?",
)
_PATTERNS = [
    re.compile(rf"(?<![\w/.=-]){text}(?:(?<![ -~])|(?![\w/-]|\.\w))", re.IGNORECASE | re.ASCII) for text in _FORMATS
]
_YEAR_PATTERN = re.compile(r"20\d\d")
_MONTH_COUNT = 12


class DateSpan(NamedTuple):
    """The days that `text[start:end]` denotes: one day, a month, a quarter, a half or a year."""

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
    month, day, quarter, half = (_parse_number(fields.get(name)) for name in ("month", "day", "quarter", "half"))
    try:
        if day and next(iter(fields)) == "day" and str(fields["month"]).isdecimal():
            # 03/04/2026 is in March or in April, depending on the author's locale.
            days = [date(year, *pair) for pair in ((month, day), (day, month)) if pair[0] <= _MONTH_COUNT]
            return min(days), max(days)
        if day:
            return date(year, month, day), date(year, month, day)
        month_count, ordinal = (3, quarter) if quarter else (6, half) if half else (1, month) if month else (12, 1)
        last = month_count * ordinal
        return date(year, last - month_count + 1, 1), date(year, last, calendar.monthrange(year, last)[1])
    except ValueError:
        return None


def _parse_number(text: str | None) -> int:
    if not text or text.isdecimal():
        return int(text or 0)
    return _NUMBERS.get(text.lower().rstrip("."), _MONTH_COUNT + 1)
