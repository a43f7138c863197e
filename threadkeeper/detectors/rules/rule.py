"""A statement that is in force, with the features of its wording."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from msgspec.structs import replace

from threadkeeper.core.instructions import InstructionFile, Statement
from threadkeeper.detectors.rules import phrases, thresholds
from threadkeeper.detectors.rules.dates import DateSpan, find_dates, remove_dates
from threadkeeper.detectors.rules.terms import collect_terms, extract_numbers, extract_terms, normalize_text
from threadkeeper.detectors.rules.vocabulary import CHOICES, NEUTRAL_WORD_PATTERN, SCOPES, Member

CODE_SPAN_PATTERN = re.compile(r"`([^`]+)`")
_STAMP_PREFIX_PATTERN = re.compile(
    r"(?:^\W*|[(（\[【]|\b(?:as of|since|effective|updated?|added|decided|observed|noted)\W{1,3}(?:on )?|[自从]\s*"
    r"|更新于?\W*)$",
    re.IGNORECASE,
)
_FILLER_PATTERN = phrases.compile_pattern(
    r"from (?:now|here|today) on|going forward|now|as of|since|any ?more|longer|update[d]?(?=\W*[:)])|added(?=\W*[:)])"
    r"|important(?=\W*:)|note(?=\W*:)",
    r"从现在[起开]始?|现在|以后|今后|即日起|更新(?=\W*[:：)）])|改(?=[用为成])|(?<=改)[为成]|为(?=\s*[\d`])",
)
_REFERENCE_PATTERN = re.compile(
    r"\W{0,4}(?:`[^`]+`\W{0,4}(?:[-–—:：(（]|$)|\[[^\]]+\]\(|https?://|@|[(（].*[)）]$|(?:see|参见|详见)\b)",
    re.IGNORECASE,
)
_INSIGNIFICANT_PATTERN = re.compile(r"[\s`,，、]+|\*\*|[.。!！;；]+(?=\W*$)")
_ORDINAL_PATTERN = re.compile(r"^[(（]?\d{1,2}[、)）]")
_CLAUSE_END_PATTERN = re.compile(r"[,;，；。]|[:：] ")
_PROPER_NOUN_PATTERN = re.compile(r"(?<=[\w,] )[A-Z]\w+")
_LATIN_WORD_PATTERN = re.compile(r"[A-Za-z]{2,}")
_HAN_PATTERN = re.compile(r"[\u3400-\u9fff]")
_OPENING_STATEMENT_COUNT = 2
_MAX_NEGATIVE_TITLE_TERM_COUNT = 2


@dataclass(eq=False)
class Rule:
    statement: Statement
    index: int
    """Its position in load order."""
    opening: Rule | None = None
    """The first sentence of its list item, if it is a later one."""
    is_on_demand: bool = False
    is_override: bool = False
    """Its file or section says that it overrides other rules on purpose."""

    @cached_property
    def text(self) -> str:
        return self.statement.text.replace("**", "")[: thresholds.MAX_RULE_LENGTH]

    @cached_property
    def model_input(self) -> str:
        """The contextual text with shortened headings, which would use up the model's tokens and time."""
        headings = (
            heading.encode()[: thresholds.MAX_HEADING_BYTES].decode(errors="ignore")
            for heading in self.statement.headings
        )
        return replace(self.statement, headings=tuple(headings)).contextual_text

    @cached_property
    def prose(self) -> str:
        """The text without code, whose words are not English."""
        return CODE_SPAN_PATTERN.sub("`_`", self.text)

    @cached_property
    def titles(self) -> tuple[str, ...]:
        return (*self.statement.headings, *self.statement.lead_ins)

    @cached_property
    def section(self) -> tuple[str, ...]:
        return (self.statement.path, *self.titles)

    @cached_property
    def exact_key(self) -> str:
        """Equal for sentences that differ only in case, spacing, emphasis and punctuation."""
        return _INSIGNIFICANT_PATTERN.sub("", self.statement.text.casefold())

    @cached_property
    def content(self) -> str:
        """The normalized text without its date stamp and without words that only announce a change."""
        text = self.text
        if stamp := self._own_stamp:
            text = f"{text[: stamp.start]} {text[stamp.end :]}"
        return normalize_text(_FILLER_PATTERN.sub(" ", _ORDINAL_PATTERN.sub("", text)))

    @cached_property
    def term_sequence(self) -> tuple[str, ...]:
        return extract_terms(phrases.NEGATION_PATTERN.sub(" ", self.content))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(self.term_sequence)

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        return extract_numbers(self.content)

    @cached_property
    def literals(self) -> frozenset[str]:
        return frozenset(CODE_SPAN_PATTERN.findall(self.content))

    @cached_property
    def names(self) -> frozenset[str]:
        """Its code spans and proper nouns, which in Chinese text are all Latin words."""
        pattern = _LATIN_WORD_PATTERN if self.has_han else _PROPER_NOUN_PATTERN
        return self.literals | {name.casefold() for name in pattern.findall(remove_dates(self.prose))}

    @cached_property
    def han_characters(self) -> frozenset[str]:
        return frozenset(_HAN_PATTERN.findall("".join(self.terms)))

    @property
    def has_han(self) -> bool:
        return bool(self.han_characters)

    @cached_property
    def negation_count(self) -> int:
        return len(phrases.NEGATION_PATTERN.findall(self.prose))

    @cached_property
    def has_negative_title(self) -> bool:
        return any(map(_is_negative_title, self.titles[-1:]))

    @cached_property
    def is_negative(self) -> bool:
        return self.negation_count > 0 or self.has_negative_title

    @cached_property
    def is_prohibition(self) -> bool:
        """Whether its main clause is negative. `Use X, not Y` is no prohibition."""
        main_clause = _CLAUSE_END_PATTERN.split(self.prose, maxsplit=1)[0]
        return self.has_negative_title or phrases.NEGATION_PATTERN.search(main_clause) is not None

    @cached_property
    def has_clear_polarity(self) -> bool:
        return self.negation_count <= 1 and not any(map(phrases.AMBIGUOUS_TITLE_PATTERN.search, self.titles))

    @cached_property
    def replaced_names(self) -> frozenset[str]:
        if self.is_plan:
            return frozenset()
        names = _find_names(phrases.REPLACED_NAME_PATTERN, self.text)
        if self.has_phrase(phrases.CHANGE_PATTERN):
            names |= _find_names(phrases.REJECTED_NAME_PATTERN, self.text)
        return names

    @cached_property
    def rejected_names(self) -> frozenset[str]:
        return self.replaced_names | _find_names(phrases.REJECTED_NAME_PATTERN, self.text)

    @cached_property
    def used_names(self) -> frozenset[str]:
        """The tools and values that it tells the agent to use, and the programs of their commands."""
        if self.has_negative_title or phrases.NEGATION_PATTERN.match(self.text):
            return frozenset()
        names = _find_names(phrases.USED_NAME_PATTERN, self.text)
        return (names | {name.split()[0] for name in names}) - self.rejected_names

    @cached_property
    def choices(self) -> frozenset[Member]:
        """The members of `CHOICES` that it affirms."""
        if self.has_negative_title:
            return frozenset()
        affirmed_text = phrases.NEGATION_PATTERN.split(self.text, maxsplit=1)[0]
        members = CHOICES.find_members(" ".join([affirmed_text, *self.used_names]))
        return members - CHOICES.find_members(" ".join(self.rejected_names))

    @cached_property
    def qualifiers(self) -> frozenset[Member]:
        return SCOPES.find_members(self.text)

    @cached_property
    def has_update_wording(self) -> bool:
        return not self.is_plan and (bool(self.replaced_names) or self.has_phrase(phrases.UPDATE_PATTERN))

    @cached_property
    def update_title(self) -> str | None:
        return next(filter(phrases.UPDATE_TITLE_PATTERN.match, map(remove_dates, self.titles)), None)

    @cached_property
    def is_update(self) -> bool:
        return self.has_update_wording or self.update_title is not None or self.stamp is not None

    @cached_property
    def is_plan(self) -> bool:
        return self.has_phrase(phrases.FUTURE_PATTERN)

    @cached_property
    def condition(self) -> str | None:
        """The clause that makes it conditional: its own, its nearest title's or that of its item's first sentence."""
        texts = (self.prose, *self.titles[-1:], self.opening.prose if self.opening else "")
        for clause in (clause for text in texts for clause in _CLAUSE_END_PATTERN.split(text.casefold())):
            if match := phrases.CONDITION_PATTERN.search(clause):
                return clause[match.start() :] if match[0].isascii() else clause
        return None

    @property
    def is_conditional(self) -> bool:
        return self.condition is not None

    @cached_property
    def is_exception(self) -> bool:
        titles = self.titles[-1:]
        is_listed = any(title.casefold().startswith("exceptions") for title in titles)
        return self.is_override or is_listed or any(map(phrases.EXCEPTION_PATTERN.search, (self.prose, *titles)))

    @cached_property
    def is_history(self) -> bool:
        return self.is_plan or (self.has_phrase(phrases.HISTORY_PATTERN) and not self.has_update_wording)

    @cached_property
    def is_recap(self) -> bool:
        return self.has_phrase(phrases.RECAP_PATTERN) or any(map(phrases.RECAP_TITLE_PATTERN.search, self.titles))

    @cached_property
    def is_log_entry(self) -> bool:
        """Whether it is a dated entry of a changelog, which stays true when a later entry differs."""
        is_dated = any(map(find_dates, (self.text, *self.titles)))
        return is_dated and any(map(phrases.LOG_TITLE_PATTERN.search, self.titles))

    @cached_property
    def byte_count(self) -> int:
        return len(self.text.encode())

    @cached_property
    def is_directive(self) -> bool:
        return self.has_negative_title or self.has_phrase(phrases.DIRECTIVE_PATTERN)

    @cached_property
    def is_reference(self) -> bool:
        """Whether it is an entry of a catalog or a procedure, which only has a meaning among its siblings."""
        is_entry = self.statement.form in ("row", "step") or _REFERENCE_PATTERN.match(self.text) is not None
        return self.statement.is_lead_in or (is_entry and not self.is_directive)

    @cached_property
    def stamp(self) -> DateSpan | None:
        """When it was written, according to its own text, its comment or its nearest dated title."""
        if self._own_stamp:
            return self._own_stamp
        texts = (self.statement.comment, *reversed(self.titles))
        return next((span for text in texts for span in find_dates(text) if _is_title_stamp(text, span)), None)

    @cached_property
    def _own_stamp(self) -> DateSpan | None:
        return next((span for span in find_dates(self.text) if is_stamp(self.text, span)), None)

    def has_phrase(self, pattern: re.Pattern[str]) -> bool:
        return _has_match(pattern, self.prose)


@lru_cache(maxsize=65_536)
def _has_match(pattern: re.Pattern[str], text: str) -> bool:
    return pattern.search(text) is not None


def select_rules(statements: Sequence[Statement], files: Iterable[InstructionFile]) -> list[Rule]:
    """Return the statements that are loaded and current, and that are not examples."""
    on_demand_paths = {file.path for file in files if file.is_on_demand}
    override_paths = _find_override_paths(statements)
    rules: list[Rule] = []
    openings: dict[tuple[str, int], Rule] = {}
    for index, statement in enumerate(statements):
        if statement.is_loaded and not statement.is_obsolete and not statement.is_example:
            path, block = statement.path, (statement.path, statement.block_line)
            rules.append(Rule(statement, index, openings.get(block), path in on_demand_paths, path in override_paths))
            if statement.form != "paragraph":
                openings.setdefault(block, rules[-1])
    return rules


def _find_override_paths(statements: Sequence[Statement]) -> set[str]:
    """Return the private files whose title or introduction says that they override the shared rules."""
    openings: dict[str, list[Statement]] = {}
    for statement in statements:
        if (
            statement.layer == "local"
            and len(opening := openings.setdefault(statement.path, [])) < _OPENING_STATEMENT_COUNT
        ):
            opening.append(statement)
    return {
        path
        for path, opening in openings.items()
        if any(phrases.OVERRIDE_NOTICE_PATTERN.search(statement.contextual_text) for statement in opening)
    }


@lru_cache(maxsize=4096)
def _is_negative_title(title: str) -> bool:
    """Return whether `title` negates its list, as `Never commit` does. A complete rule negates only itself."""
    remainder, count = phrases.NEGATIVE_TITLE_PATTERN.subn(" ", title)
    return count > 0 and len(collect_terms(NEUTRAL_WORD_PATTERN.sub(" ", remainder))) <= _MAX_NEGATIVE_TITLE_TERM_COUNT


@lru_cache(maxsize=65_536)
def _find_names(pattern: re.Pattern[str], text: str) -> frozenset[str]:
    names = (match[match.lastindex or 0].strip("` ").casefold() for match in pattern.finditer(text))
    return frozenset(filter(collect_terms, names))


def is_stamp(text: str, span: DateSpan) -> bool:
    """Return whether the date says when `text` was written. Any other date is part of its content."""
    suffix = text[span.end :].lstrip()
    is_limit = suffix.startswith(("之前", "以前", "前", "至", "到", "为止", "to ", "through", "until", "~"))
    return not is_limit and _STAMP_PREFIX_PATTERN.search(text[: span.start]) is not None


def _is_title_stamp(title: str, span: DateSpan) -> bool:
    return is_stamp(title, span) or len(collect_terms(remove_dates(title))) <= 1
