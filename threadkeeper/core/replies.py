"""The exact chat replies that confirm an action. Hooks import this module."""

ACTIONS_BY_WORD = {
    "fix": "fix",
    "save": "fix",
    "保存": "fix",
    "修复": "fix",
    "修復": "fix",
    "dismiss": "dismiss",
    "忽略": "dismiss",
    "undo": "undo",
    "撤销": "undo",
    "撤銷": "undo",
    "rotate": "rotate",
    "换个线程": "rotate",
    "換個線程": "rotate",
}
MAX_REPLY_LENGTH = 40
_FINDING_ID = r"(?P<id>[a-z][0-9][a-z0-9]{2,})"
_ARGUMENT_PATTERNS = {
    "fix": rf"{_FINDING_ID}(?:\s+(?:keep|--keep|保留)?\s*(?P<number>[1-9]))?",
    "dismiss": _FINDING_ID,
    "undo": r"(?P<number>[0-9]{1,9})?",
    "rotate": "",
}
# What phones and Markdown add around a short message.
_SURROUNDING_CHARACTERS = " \t\r\n\u3000`\"'“”「」.。!！"


class Reply:
    """`number` is the evidence item that a fix keeps, or the change to undo."""

    def __init__(self, text: str, action: str, finding_id: str | None, number: int | None) -> None:
        self.text = text
        self.action = action
        self.finding_id = finding_id
        self.number = number
        self.is_chinese = not text.isascii()


def parse_reply(prompt: str) -> Reply | None:
    """Return the reply that is the whole of `prompt`, if it is one."""
    text = prompt.strip(_SURROUNDING_CHARACTERS)
    if len(text) > MAX_REPLY_LENGTH:
        return None
    text = text.lower()
    word = next((word for word in ACTIONS_BY_WORD if text.startswith(word)), None)
    if word is None or (word.isascii() and text[len(word) :][:1].strip()):
        return None

    import re

    match = re.fullmatch(_ARGUMENT_PATTERNS[ACTIONS_BY_WORD[word]], text.removeprefix(word).strip())
    if match is None:
        return None
    number = match.groupdict().get("number")
    return Reply(text, ACTIONS_BY_WORD[word], match.groupdict().get("id"), int(number) if number else None)
