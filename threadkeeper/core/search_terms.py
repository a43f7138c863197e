"""The terms of full-text search. Hooks import this module, so it compiles no regular expression."""

import itertools

_STOP_WORDS = frozenset(
    "a about after again all also always am an and any are as at be been before being both but by can could did do "  # noqa: SIM905
    "does doesn don done each every for from get go going got had has have he her here his how i if in into is isn it "
    "its just know let like ll m make may me more most must my need never no not now of off ok okay on one only or "
    "other our out over please re remember s said say shall she should so some t than thanks that the their them then "
    "there these they thing this those to too up us use used uses using ve very want was way we were what when where "
    "which while who why will with without would yes you your btw fyi forward future whenever "
    "以后 今后 记住 可以 什么 怎么 现在 一下 不要 应该 需要 已经 时候 一律 统一 一个 帮".split()
)
_HAN_STOP_CHARACTERS = frozenset("的了吗呢吧啊我你们这那哪是把请都就也很")
_SUFFIXES = ("ments", "ment", "ations", "ation", "ating", "ated", "ates", "ate", "ings", "ing", "ies", "ed", "es", "s")
_MIN_STEM_LENGTH = 3
_SEPARATOR, _LETTER, _IDEOGRAPH = range(3)


def extract_search_terms(text: str) -> list[str]:
    """Return the distinct stems of the content words of `text`, and its overlapping pairs of Han or kana characters."""
    terms: list[str] = []
    for character_class, characters in itertools.groupby(text.casefold(), _classify_character):
        if character_class == _LETTER:
            if (word := "".join(characters)) not in _STOP_WORDS:
                terms.append(_stem_word(word))
        elif character_class == _IDEOGRAPH:
            run = "".join(characters)
            pairs = (run[index : index + 2] for index in range(max(len(run) - 1, 1)))
            terms += (pair for pair in pairs if pair not in _STOP_WORDS)
    return list(dict.fromkeys(terms))


def _classify_character(character: str) -> int:
    if not character.isalnum() or character in _HAN_STOP_CHARACTERS:
        return _SEPARATOR
    return _IDEOGRAPH if "\u3040" <= character <= "\u9fff" else _LETTER


def _stem_word(word: str) -> str:
    if not word.isalpha():
        return word
    for suffix in _SUFFIXES if word.endswith(_SUFFIXES) else ():
        if word.endswith(suffix) and len(word) - len(suffix) >= _MIN_STEM_LENGTH:
            word = word.removesuffix(suffix)
            break
    is_redundant = len(word) > _MIN_STEM_LENGTH and (word[-1] in "ey" or word[-1] == word[-2])
    return word[:-1] if is_redundant else word
