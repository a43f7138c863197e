"""Text for people to read. Hooks import this module."""

import re
import time
from collections import namedtuple

from threadkeeper.core.units import BYTES_PER_MEGABYTE

_CONTROL_CHARACTERS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


class Text(namedtuple("Text", "en zh")):  # Importing `typing` for NamedTuple would slow every hook.
    """One message in English and in Chinese. It is stored with both, and only its display selects a language."""

    __slots__ = ()
    en: str
    zh: str

    def get_translation(self, language: str) -> str:
        return self.zh if language == "zh" else self.en


def convert_to_text(value: str | Text) -> Text:
    """A plain string, such as a diff or a quote, is the same in both languages."""
    return Text(value, value) if isinstance(value, str) else value


def join_sentences(*sentences: Text) -> Text:
    return Text(" ".join(sentence.en for sentence in sentences), "".join(sentence.zh for sentence in sentences))


def format_size(size_bytes: float) -> str:
    for unit, factor in (("GB", 1000 * BYTES_PER_MEGABYTE), ("MB", BYTES_PER_MEGABYTE), ("kB", 1000)):
        if size_bytes >= factor:
            return f"{size_bytes / factor:.1f} {unit}"
    return f"{size_bytes:.0f} B"


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun`, which has a regular plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_local_time(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def estimate_tokens(text: str) -> int:
    """Return an estimate that errs upwards. Loading a tokenizer would take ten times as long as a hook."""
    ascii_count = len(text.encode("ascii", "ignore"))
    return ascii_count // 3 + (len(text.encode(errors="replace")) - ascii_count) // 2 + 1


def escape_control_characters(text: str) -> str:
    """Return `text` with terminal escapes and bidirectional overrides made visible. Tabs and newlines remain."""
    return re.sub(_CONTROL_CHARACTERS, lambda match: ascii(match[0])[1:-1], text)


def escape_json_control_characters(encoded: str) -> str:
    """Return the JSON text `encoded` with the control characters that JSON permits in a string escaped too."""
    return re.sub(_CONTROL_CHARACTERS, lambda match: f"\\u{ord(match[0]):04x}", encoded)


def is_chinese_text(text: str) -> bool:
    """Return whether `text` is mostly Chinese. One Han character weighs as much as a short English word."""
    han_count = sum("\u4e00" <= character <= "\u9fff" for character in text)
    has_kana = any("\u3040" <= character <= "\u30ff" for character in text)
    return not has_kana and han_count * 6 > sum(character.isascii() and character.isalpha() for character in text)
