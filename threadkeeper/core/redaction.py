"""Removes secrets from text before it is stored, displayed, injected or sent."""

import functools
import re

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
)
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)|pwd|secret(?:[_ -]?(?:access[_ -]?)?key)?|token|(?:api|access|private|app)[_ -]?key"
    r"|credentials?|密码|密碼|口令|密钥|密鑰|秘钥|令牌"
)
_VALUE = r"[!#-&(-+\--:<-_a-~]"  # Printable ASCII without quotes, commas and semicolons.
# The group `secret` is replaced. Each entry has lowercase substrings, one of which a text must contain to match.
_RULES: tuple[tuple[tuple[str, ...], str], ...] = (
    (("private key",), f"(?P<secret>{_PRIVATE_KEY})"),
    (("",), rf"(?<![A-Za-z0-9_-])(?P<secret>{'|'.join(_PREFIXED_TOKENS)})"),
    (("://",), r"://[^\s:/@]{0,200}:(?P<secret>[^\s/]{1,200})@"),
    (("hooks",), r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,})"),
    (("bearer", "basic"), r"(?i:\bbearer|authorization: basic) +(?P<secret>(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,})"),
    (
        ("pass", "pwd", "secret", "token", "key", "credential", "密", "口令", "秘钥", "令牌"),
        rf"(?i:{_SECRET_NAME})(?:(?:(?: (?:for|to|of)(?: [\w.-]+){{1,4}})? is(?: now)?:? "
        r"| ?(?:是|为|為|改成了?|改为)[:：]? ?"
        rf"|[\"'*]{{0,2}} ?(?P<operator>[=:：])\*{{0,2}} ?)| )(?P<quote>[\"'`“「])?(?P<secret>{_VALUE}{{6,200}})",
    ),
)
_REFERENCE_PATTERN = (
    r"[$<{%\[]|https?://|[~.]{0,2}/|os\.|process\.|[A-Z]+(?:_[A-Z0-9]+)+\W*$|[\w.]+\(|[\w/.-]+\.[a-z]{2,4}\W*$"
)


def redact_secrets(text: str) -> str:
    """Return `text` with each recognized secret replaced by PLACEHOLDER. Redacting twice changes nothing more."""
    lowercase = text.lower()
    for triggers, pattern in _RULES:
        if any(trigger in lowercase for trigger in triggers):
            text = _compile_pattern(pattern).sub(_replace_match, text)
    return text


@functools.cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    # With re.ASCII, a token that directly follows a Chinese character still starts at a word boundary.
    return re.compile(pattern, re.ASCII)


def _replace_match(match: re.Match[str]) -> str:
    if "operator" in match.re.groupindex and not _is_secret_value(match):
        return match[0]
    return (
        match.string[match.start() : match.start("secret")]
        + PLACEHOLDER
        + match.string[match.end("secret") : match.end()]
    )


def _is_secret_value(match: re.Match[str]) -> bool:
    """Distinguish `password is hunter2` from `password is required` and from `token: $GITHUB_TOKEN`."""
    value = match["secret"].rstrip(".)!?:*")
    if re.match(_REFERENCE_PATTERN, value):
        return False
    is_password = re.match(r"(?i)pass|pwd|密[码碼]|口令", match[0]) is not None
    has_digit = any(character.isdigit() for character in value)
    if match["operator"] == "=" or (match["quote"] and (is_password or match["operator"])):
        return is_password or has_digit or len(value) >= 12
    if len(value) >= 20 and not value.islower():
        return True
    if is_password:
        return has_digit or re.search(r"[@#$%^&!]|[a-z][A-Z]", value) is not None or value.count("-") >= 3
    return has_digit and len(value) >= 10
