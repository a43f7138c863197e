"""Reduces a statement to its content words and its numbers."""

import functools
import re

_HAN = r"\u3040-\u30ff\u3400-\u9fff"
_STOP_WORDS = frozenset(
    "a an the is are be been am it its this that these those of to in on at by for with from as and or we you "  # noqa: SIM905
    "i me my our your they them their do does please always must should shall will can may use uses used using "
    "all any every each has have had get gets s ve ll re so just instead rather than there also".split()
)
_HAN_STOP_PATTERN = re.compile(
    r"使用|采用|一律|统一|必须|应该|应当|务必|始终|总是|所有|全部|需要|进行|可以|我们|[的了是在用请都要把和与个我你]"
)
_HAN_GAP_PATTERN = re.compile(rf"(?<=[{_HAN}]) +(?=[{_HAN}])")
_TOKEN_PATTERN = re.compile(rf"(?P<han>[{_HAN}]+)|[^\W\d_{_HAN}][^\W{_HAN}]*")
_SUFFIX_PATTERN = re.compile(r"(?<=\w{3})(?:ations?|ing|ie[sd]|e[sd]|(?<!s)s|[ey])$")
_DOUBLED_LETTER_PATTERN = re.compile(r"(?<=\w\w)(\w)\1$")
_NUMBER_PATTERN = re.compile(r"(?<![A-Za-z\d_])v?(\d+(?:[.:]\d+)*)", re.ASCII)
_THOUSANDS_SEPARATOR_PATTERN = re.compile(r"(?<=\d),(?=\d{3}\b)")
_ENGLISH_NUMBERS = {
    word: str(number)
    for number, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), start=1)  # noqa: SIM905
} | {"twice": "2", "fifteen": "15", "twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60"}
_ENGLISH_NUMBER_PATTERN = re.compile(
    rf"\b(?:{'|'.join(_ENGLISH_NUMBERS)})\b(?<!no one)(?<!the one)(?<!this one)(?<!new one)(?! of\b)", re.ASCII
)
_CHINESE_NUMBER_PATTERN = re.compile(
    r"(?!一[个次条句行])[一二两三四五六七八九十][零一二两三四五六七八九十百千]{0,6}(?=[个次条行层天秒分点字句位页份张人岁周年元块倍]|小时|毫秒|公里)"
)
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_CHINESE_UNITS = {"十": 10, "百": 100, "千": 1000}


@functools.lru_cache(maxsize=32_768)
def normalize_text(text: str) -> str:
    """Return `text` case-folded, with its numbers in digits."""
    text = _THOUSANDS_SEPARATOR_PATTERN.sub("", text.casefold())
    text = _ENGLISH_NUMBER_PATTERN.sub(lambda match: _ENGLISH_NUMBERS[match[0]], text)
    return _CHINESE_NUMBER_PATTERN.sub(lambda match: f" {_parse_chinese_number(match[0])} ", text)


def extract_numbers(normalized_text: str) -> tuple[str, ...]:
    return tuple(number.lstrip("0") or "0" for number in _NUMBER_PATTERN.findall(normalized_text))


@functools.lru_cache(maxsize=32_768)
def extract_terms(normalized_text: str) -> tuple[str, ...]:
    """Return the stems of the content words, and overlapping pairs of Han characters, in order."""
    terms: list[str] = []
    text = _HAN_STOP_PATTERN.sub(" ", _NUMBER_PATTERN.sub(" ", normalized_text))
    for match in _TOKEN_PATTERN.finditer(_HAN_GAP_PATTERN.sub("", text)):
        if run := match["han"]:
            terms += (run[index : index + 2] for index in range(max(1, len(run) - 1)))
        elif match[0] not in _STOP_WORDS:
            terms.append(_DOUBLED_LETTER_PATTERN.sub(r"\1", _SUFFIX_PATTERN.sub("", match[0])))
    return tuple(terms)


def collect_terms(text: str) -> frozenset[str]:
    return frozenset(extract_terms(normalize_text(text)))


def compute_overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """Return the Dice coefficient of two sets of terms."""
    return 2 * len(first & second) / max(1, len(first) + len(second))


def _parse_chinese_number(text: str) -> int:
    total = digit = 0
    for character in text:
        if character in _CHINESE_UNITS:
            total, digit = total + (digit or 1) * _CHINESE_UNITS[character], 0
        else:
            digit = _CHINESE_DIGITS[character]
    return total + digit
