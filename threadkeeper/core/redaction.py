"""Removes secrets from text before it is stored, displayed, injected or sent."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

PLACEHOLDER = "[REDACTED]"

_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\Z)"
_PREFIXED_TOKENS = (
    r"(?:sk|rk|pk)[-_](?:live|test|ant|proj|or|svcacct)[-_][\w-]{10,}",
    r"sk-(?=[\w-]*[\dA-Z])[\w-]{16,}",
    r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|whsec_|xai-|gsk_|sbp_|dop_v1_|shpat_|pypi-)(?=[\w-]*[\dA-Z])[\w-]{20,}",
    r"x(?:ox[abeprs]|app)-[\w-]{10,}",
    r"(?:AKIA|ASIA|LTAI|AKID)[A-Za-z0-9]{12,}",
    r"AIza[\w-]{30,}",
    r"(?:ya29|SG)\.[\w.-]{20,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"(?:bot)?\d{8,12}:[\w-]{33,}",
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    r"AGE-SECRET-KEY-1\w{20,}",
)
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)(?:_[a-z]{2,12}(?= ?=))?|(?-i:_PASS)|pwd|secret(?:[_ -]?(?:access[_ -]?)?key)?"
    r"|token|(?:api|access|private|app)[_ -]?key|credentials?|密码|密碼|口令|密钥|密鑰|秘钥|令牌"
)
_VALUE = r"[!#-&(-+\--:<-_a-~]"  # Printable ASCII without quotes, commas and semicolons.
_REFERENCE_PATTERN = (
    r"[$<{%\[]|https?://|[~.]{0,2}/|os\.|process\.|[A-Z]+(?:_[A-Z0-9]+)+\W*$|[\w.]+\(|[\w/.-]+\.[a-z]{2,4}\W*$"
)
_RANDOM_VALUE = r"(?<![\w+/-])(?P<secret>(?=[A-Za-z_+/-]{0,40}\d)[\w+/-]{24,}+=*)(?!\.[a-z])"
_ARGUMENT = r"(?P<secret>(?![$<{\[])[!#-&(-_a-~]{4,200})"
_KEY_WORDS = ("key", "secret", "token", "auth", "cookie", "sig=", "密钥", "密鑰", "秘钥", "令牌")
_PASSWORD_WORDS = ("pass", "pwd", "密码", "密碼", "口令")


def _is_named_secret(match: re.Match[str]) -> bool:
    """Distinguish `password is hunter2` from `password is required` and from `token: $GITHUB_TOKEN`."""
    value = match["secret"].rstrip(".)!?:*")
    if re.match(_REFERENCE_PATTERN, value):
        return False
    is_password = match[0].lower().removeprefix("_").startswith(_PASSWORD_WORDS)
    has_digit = any(character.isdigit() for character in value)
    if match["operator"] == "=" or (match["quote"] and (is_password or match["operator"])):
        return is_password or has_digit or len(value) >= 12
    if len(value) >= 20 and not value.islower():
        return True
    if is_password:
        return has_digit or _has_password_shape(match) or value.count("-") >= 3
    return has_digit and len(value) >= 10


def _has_password_shape(match: re.Match[str]) -> bool:
    """Return whether the value has a word that is neither prose, a number nor a variable."""
    has_mixed_word = re.search(r"\w[@#$%^&!]|[@#$%^&]\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]", match["secret"].rstrip("!"))
    return has_mixed_word is not None and not re.match(_REFERENCE_PATTERN, match["secret"])


def _is_random_value(match: re.Match[str]) -> bool:
    """Unlike an identifier, a generated key changes between cases and digits every few characters.

    A hexadecimal value can be a commit or a UUID, so it counts only if it is assigned to the name.
    """
    value = match["secret"]
    if value.islower() or value.isupper():
        is_assigned = re.fullmatch(r"[\"']? ?[=:：是] ?[\"']?", match["gap"] or "=") is not None
        return is_assigned and re.fullmatch(r"(?i)[\da-f-]{32,}", value) is not None
    return len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)) * 3 >= len(value)


class _Rule(NamedTuple):
    triggers: tuple[str, ...]
    """Lowercase substrings, one of which a text must contain to match."""
    pattern: str
    """The group `secret` is replaced."""
    is_secret: Callable[[re.Match[str]], bool] = bool


_RULES = (
    _Rule(("private key",), f"(?P<secret>{_PRIVATE_KEY})"),
    _Rule(("",), rf"(?<![A-Za-z0-9_-])(?P<secret>{'|'.join(_PREFIXED_TOKENS)})"),
    _Rule(("://",), r"://[^\s:/@]{0,200}:(?P<secret>[^\s/]{1,200})@"),
    _Rule(("://",), r"://(?P<secret>[\w-]{24,200})@"),
    _Rule(
        ("hook",),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/(?P<secret>[\w/-]{16,})",
    ),
    _Rule(("bearer", "basic"), r"(?i:\bbearer|authorization: basic) +(?P<secret>(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,})"),
    _Rule(("curl",), rf"curl (?:.{{0,200}}? )?(?:-u|--user) ['\"]?[\w.@-]{{1,100}}:{_ARGUMENT}"),
    _Rule(("mysql", "sshpass"), rf"(?:mysql(?:dump|admin)? (?:.{{0,200}}? )?-p|sshpass -p ?)['\"]?{_ARGUMENT}"),
    _Rule(
        _PASSWORD_WORDS,
        r"(?i:pass(?:word|wd|phrase)|密[码碼])[\"']?[ \t]{0,40}[=:：][ \t]{0,40}([\"'])(?P<secret>[^\n\"']{6,200})\1",
        _has_password_shape,
    ),
    _Rule(
        (*_PASSWORD_WORDS, *_KEY_WORDS, "credential"),
        rf"(?i:{_SECRET_NAME})(?:(?:(?: (?:for|to|of)(?: [\w.-]+){{1,4}})? is(?: now)?:? "
        r"| ?(?:就?是|为|為|[改换換設设]置?[成为為]了?)[:：]? ?| {1,40}\| {1,40}"
        r"|[\"'*]{0,2}[ \t]{0,40}(?P<operator>[=:：])\*{0,2}[ \t]{0,40})| )"
        rf"(?P<quote>[\"'`“「])?(?P<secret>{_VALUE}{{6,200}})",
        _is_named_secret,
    ),
    _Rule(_KEY_WORDS, rf"(?i:{'|'.join(_KEY_WORDS)})(?P<gap>.{{0,24}}?){_RANDOM_VALUE}", _is_random_value),
)


def redact_secrets(text: str) -> str:
    """Return `text` with each recognized secret replaced by PLACEHOLDER. Redacting twice changes nothing more."""
    lowercase = text.lower()
    for rule in _RULES:
        if any(trigger in lowercase for trigger in rule.triggers):
            text = _compile_pattern(rule.pattern).sub(functools.partial(_replace_match, rule), text)
    return text


@functools.cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    # With re.ASCII, a token that directly follows a Chinese character still starts at a word boundary.
    return re.compile(pattern, re.ASCII)


def _replace_match(rule: _Rule, match: re.Match[str]) -> str:
    if not rule.is_secret(match):
        return match[0]
    return (
        match.string[match.start() : match.start("secret")]
        + PLACEHOLDER
        + match.string[match.end("secret") : match.end()]
    )
