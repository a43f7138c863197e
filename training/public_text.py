"""Join the labels in `data/real_*.jsonl` with the public text that they refer to.

The text belongs to other people: it is read from clones, and cached in a directory that git ignores.
Entries whose repository, commit or file is unavailable are skipped.
"""

import hashlib
import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadkeeper.inference.passages import is_short_reply
from training.chat_logs import read_exchanges
from training.instruction_files import Statement, find_list_item_line_numbers, parse_statement
from training.repositories import read_repository_file

DATA_DIRECTORY = Path(__file__).parent / "data"
CACHE_DIRECTORY = Path(__file__).parent / ".cache" / "labelled_text"

_PASSAGE_FILES = "real_passages*.jsonl"
_RULE_FILES = "real_rules*.jsonl"
_NEIGHBOR_PAIRS_PER_FILE = 5
# An unlabelled pair with a higher Jaccard similarity may be a duplicate, so it is not assumed to be compatible.
_MAX_NEIGHBOR_SIMILARITY = 0.4
_TERM = re.compile(r"[a-z0-9]{3,}|[\u4e00-\u9fff]")

type _Entry = dict[str, Any]


class RealPassage(NamedTuple):
    """A passage of a public chat log. `label` is 0 (ordinary), 0.5 (borderline) or 1 (durable)."""

    repo: str
    role: Literal["user", "reply"]
    text: str
    user_text: str
    label: float
    short_reply: str
    """The exchange's reply if it is short, else an empty string."""


class RealPair(NamedTuple):
    """Two statements, of which at least one is from a public instruction file. With "covers", `first` says more."""

    repo: str
    first: str
    second: str
    relation: Literal["same", "covers", "conflict", "compatible"]


def list_repositories(data_directory: Path = DATA_DIRECTORY) -> list[str]:
    """Return the sorted names of the repositories that the labels refer to, for `clone_repositories`."""
    return sorted({entry["repo"] for entry in _read_entries(data_directory, "real_*.jsonl")})


def load_real_passages(
    clones_directory: Path,
    *,
    file_pattern: str = _PASSAGE_FILES,
    data_directory: Path = DATA_DIRECTORY,
    cache_directory: Path = CACHE_DIRECTORY,
) -> list[RealPassage]:
    """Return the passages that the label files matching `file_pattern` name, in file order."""

    def read_passages(entry: _Entry) -> list[RealPassage]:
        exchanges = read_exchanges(clones_directory, entry)
        passages = []
        for index, role, start, end, label in entry["passages"]:
            user_text, reply = exchanges[index]
            text = (user_text if role == "user" else reply)[start:end]
            short_reply = reply if is_short_reply(reply) else ""
            passages.append(RealPassage(entry["repo"], role, text, user_text, float(label), short_reply))
        return passages

    entries = _read_entries(data_directory, file_pattern)
    return [RealPassage(*row) for entry in entries for row in _load_cached(entry, read_passages, cache_directory)]


def load_real_pairs(
    clones_directory: Path,
    *,
    file_pattern: str = _RULE_FILES,
    data_directory: Path = DATA_DIRECTORY,
    cache_directory: Path = CACHE_DIRECTORY,
) -> list[RealPair]:
    """Return the labelled pairs, the model-written partners, and unlabelled neighbors as "compatible".

    The result is deterministic.
    """

    def read_lines(entry: _Entry) -> list[str]:
        return read_repository_file(clones_directory, entry["repo"], entry["commit"], entry["path"]).split("\n")

    pairs: list[RealPair] = []
    for entry in _read_entries(data_directory, file_pattern):
        if lines := _load_cached(entry, read_lines, cache_directory):
            pairs += _build_pairs(entry, lines)
    return pairs


def _build_pairs(entry: _Entry, lines: list[str]) -> Iterator[RealPair]:
    generator = random.Random(f"{entry['repo']}/{entry['path']}")
    labelled_pairs, partners = entry.get("pairs", []), entry.get("partners", [])
    item_numbers = find_list_item_line_numbers(lines)
    labelled_numbers = [number for pair in labelled_pairs for number in pair[:2]] + [row[0] for row in partners]
    statements = {number: parse_statement(lines, number) for number in sorted({*item_numbers, *labelled_numbers})}

    def build_pair(first: Statement, second: Statement, relation: Any) -> RealPair:
        return RealPair(entry["repo"], first.format_with_context(), second.format_with_context(), relation)

    for first_number, second_number, relation in labelled_pairs:
        yield build_pair(statements[first_number], statements[second_number], relation)

    # Without a heading on each partner, its absence would predict the relation. A lead-in could negate the partner.
    headings = sorted({statement.context[:1] for statement in statements.values()})
    for number, relation, text in partners:
        yield build_pair(statements[number], Statement(generator.choice(headings), text), relation)

    excluded_pairs = {frozenset(pair[:2]) for pair in labelled_pairs}
    terms = {number: set(_TERM.findall(statements[number].text.lower())) for number in item_numbers}
    for number in generator.sample(item_numbers, min(_NEIGHBOR_PAIRS_PER_FILE, len(item_numbers))):
        neighbor_number = _find_neighbor(number, terms)
        if neighbor_number and (key := frozenset((number, neighbor_number))) not in excluded_pairs:
            excluded_pairs.add(key)
            yield build_pair(statements[number], statements[neighbor_number], "compatible")


def _find_neighbor(line_number: int, terms: dict[int, set[str]]) -> int | None:
    """Return the line number of the statement most similar to the one at `line_number`, excluding near duplicates."""
    own_terms = terms[line_number]
    similarities = {
        number: len(own_terms & other_terms) / len(own_terms | other_terms)
        for number, other_terms in terms.items()
        if own_terms & other_terms
    }
    candidates = [number for number, similarity in similarities.items() if similarity <= _MAX_NEIGHBOR_SIMILARITY]
    return max(candidates, key=similarities.__getitem__, default=None)


def _read_entries(data_directory: Path, file_pattern: str) -> Iterator[_Entry]:
    for path in sorted(data_directory.glob(file_pattern)):
        with path.open(encoding="utf-8") as file:
            yield from map(json.loads, file)


def _load_cached(entry: _Entry, read_rows: Callable[[_Entry], list[Any]], cache_directory: Path) -> list[Any]:
    """Return `read_rows(entry)` through a JSON cache, or an empty list, uncached, if the source file is missing."""
    path = cache_directory / f"{hashlib.sha256(json.dumps(entry).encode()).hexdigest()}.json"
    if path.exists():
        return list(json.loads(path.read_text(encoding="utf-8")))
    try:
        rows = read_rows(entry)
    except FileNotFoundError:
        return []
    cache_directory.mkdir(parents=True, exist_ok=True)
    (cache_directory / ".gitignore").write_text("*\n", encoding="utf-8")
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_text(json.dumps(rows), encoding="utf-8")
    temporary_path.replace(path)
    return rows
