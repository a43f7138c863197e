"""Turn the labelled data into tokenized examples, and split off the held-out part."""

import functools
import itertools
import random
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from threadkeeper.inference import passages
from threadkeeper.inference.neighbors import extract_terms
from threadkeeper.inference.tokenizer import Tokenizer
from training.public_text import DATA_DIRECTORY, RealPassage, load_real_pairs, load_real_passages

type Task = Literal["durability", "relation"]
type Target = tuple[float, ...]
type Errors = dict[tuple[str, ...], float]
"""The total variation distance between the prediction and the target, by the texts of an example."""

ENTAILMENT, NEUTRAL, CONTRADICTION = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_MISMATCH_CANDIDATE_COUNT = 20
_MAX_MISMATCH_OVERLAP = 0.15  # With a higher Jaccard similarity, the pair may be related by chance.
_DIRECTED_TARGETS = {
    "same": (ENTAILMENT, ENTAILMENT),
    "covers": (ENTAILMENT, NEUTRAL),
    "conflict": (CONTRADICTION, CONTRADICTION),
    "compatible": (NEUTRAL, NEUTRAL),
}


@dataclass(frozen=True)
class Example:
    """One input and its class probabilities. A pair of statements gives two examples, one for each direction."""

    task: Task
    texts: tuple[str, ...]
    token_ids: tuple[int, ...]
    target: Target
    group: str
    is_real: bool

    @property
    def is_held_out(self) -> bool:
        """Whether the example's group (a repository owner, or a set of near twins) is kept out of training."""
        return zlib.crc32(self.group.lower().encode()) % (8 if self.is_real else 12) == 0

    @property
    def prefix(self) -> str:
        """The prefix that marks the second text as a search query or as a later message, if it is one."""
        return next(filter(self.texts[-1].startswith, (passages.QUERY_PREFIX, passages.UPDATE_PREFIX)), "")

    @property
    def is_reversible(self) -> bool:
        """Whether the example is one of the two directions of a pair of statements."""
        return self.task == "relation" and not self.prefix

    @property
    def is_negative(self) -> bool:
        """Whether the example has the class of most real inputs: not durable, or neutral."""
        return self.target in {(1.0, 0.0), NEUTRAL}


def load_examples(tokenizer: Tokenizer, clones_directory: Path) -> list[Example]:
    """Return the distinct examples of `data/`. Of an input's labels, the one in the last file by name counts."""
    file_names = sorted(path.name for path in DATA_DIRECTORY.iterdir())
    examples = (example for name in file_names for example in _read_examples(tokenizer, name, clones_directory))
    return list({example.texts: example for example in examples}.values())


def list_related_pairs(examples: Iterable[Example]) -> list[tuple[str, ...]]:
    """Return each pair of statements with an entailment or a contradiction once."""
    related = (e for e in examples if e.is_reversible and not e.is_negative)
    return sorted({tuple(sorted(example.texts)) for example in related})


def build_mismatched_examples(tokenizer: Tokenizer, examples: Iterable[Example], pair_count: int) -> list[Example]:
    """Return compatible pairs that join the sides of different written paraphrases, preferably with a shared term.

    Written data has many paraphrases with no shared term and few unrelated pairs, the reverse of the product's inputs.
    """
    generator = random.Random(0)
    sources = [e for e in examples if e.is_reversible and e.target == ENTAILMENT and not e.is_real]
    get_terms = functools.cache(extract_terms)
    mismatched = []
    for source in generator.sample(sources, min(pair_count, len(sources))):
        first = source.texts[0]
        terms = get_terms(first)
        others = [e.texts[1] for e in generator.sample(sources, _MISMATCH_CANDIDATE_COUNT) if e.group != source.group]
        overlaps = {text: len(terms & get_terms(text)) / len(terms | get_terms(text)) for text in others}
        second = max((text for text in others if overlaps[text] <= _MAX_MISMATCH_OVERLAP), key=overlaps.__getitem__)
        mismatched += _build_relation_examples(tokenizer, (first, second), "compatible", source.group, is_real=False)
    return mismatched


def _read_examples(tokenizer: Tokenizer, file_name: str, clones_directory: Path) -> Iterator[Example]:
    if file_name.startswith("durability_"):
        for group, label, user_text, reply in _read_rows(file_name):
            for text, share in _label_written_inputs(user_text, reply, label).items():
                yield _build_durability_example(tokenizer, text, share, group, is_real=False)
    elif file_name.startswith("dated_"):
        for group, label, heading, statement in _read_rows(file_name):
            text = passages.format_dated_input(statement if heading == "-" else f"[{heading}] {statement}")
            yield _build_durability_example(tokenizer, text, float(label), group, is_real=False)
    elif file_name.startswith("queries_"):
        yield from _read_query_examples(tokenizer, file_name)
    elif file_name.startswith("updates_"):
        yield from _read_update_examples(tokenizer, file_name)
    elif file_name.startswith("projects_"):
        yield from _read_project_examples(tokenizer, file_name)
    elif file_name.startswith("pairs_"):
        for group, relation, first, second in _read_rows(file_name):
            yield from _build_relation_examples(tokenizer, (first, second), relation, group, is_real=False)
    elif file_name.startswith("real_passages"):
        for passage in load_real_passages(clones_directory, file_pattern=file_name):
            for text in _list_real_inputs(passage):
                owner = passage.repo.partition("/")[0]
                yield _build_durability_example(tokenizer, text, passage.label, owner, is_real=True)
    elif file_name.startswith("real_rules"):
        for repo, first, second, relation, *_ in load_real_pairs(clones_directory, file_pattern=file_name):
            yield from _build_relation_examples(
                tokenizer, (first, second), relation, repo.partition("/")[0], is_real=True
            )


def _read_query_examples(tokenizer: Tokenizer, file_name: str) -> Iterator[Example]:
    """Pair each query with its note, with the group's note that shares most terms, and with a random one."""
    generator = random.Random(file_name)
    for group, items in itertools.groupby(_read_rows(file_name), key=lambda row: row[0]):
        rows = list(items)
        for _, _, note, query in rows:
            others = [row[2] for row in generator.sample(rows, len(rows)) if row[2] != note]
            overlaps = {other: len(extract_terms(other) & extract_terms(f"{note} {query}")) for other in others}
            targets = {max(others, key=overlaps.__getitem__): NEUTRAL, others[-1]: NEUTRAL, note: ENTAILMENT}
            for premise, target in targets.items():
                yield _build_pair_example(tokenizer, (premise, passages.format_query_input(query)), target, group)


def _read_project_examples(tokenizer: Tokenizer, file_name: str) -> Iterator[Example]:
    """Also pair each B with the A of another row of its project, which is what most of the product's inputs are."""
    generator = random.Random(file_name)
    for group, items in itertools.groupby(_read_rows(file_name), key=lambda row: row[0]):
        rows = list(items)
        for _, relation, first, second in rows:
            yield from _build_relation_examples(tokenizer, (first, second), relation, group, is_real=False)
            others = [row[2] for row in generator.sample(rows, len(rows)) if row[2] != first]
            if others:
                other = max(others, key=lambda text: len(extract_terms(text) & extract_terms(second)))
                yield from _build_relation_examples(tokenizer, (other, second), "compatible", group, is_real=False)


def _read_update_examples(tokenizer: Tokenizer, file_name: str) -> Iterator[Example]:
    """Also pair each message that names the item that it ends with another group's item, which it does not end."""
    generator = random.Random(file_name)
    rows = list(_read_rows(file_name))
    for group, label, earlier, later in rows:
        hypothesis = passages.format_update_input(later)
        target = {"ends": CONTRADICTION, "keeps": NEUTRAL}[label]
        yield _build_pair_example(tokenizer, (earlier, hypothesis), target, group)
        other_group, _, other, _ = generator.choice(rows)
        shared_terms = extract_terms(earlier) & extract_terms(later) - extract_terms(other)
        if label == "ends" and other_group != group and any(len(t) > 3 or not t.isascii() for t in shared_terms):
            yield _build_pair_example(tokenizer, (other, hypothesis), NEUTRAL, group)


def _read_rows(file_name: str) -> Iterator[list[str]]:
    for line in (DATA_DIRECTORY / file_name).read_text(encoding="utf-8").split("\n"):
        if line:
            yield line.replace("⏎", "\n").split("\t")


def _label_written_inputs(user_text: str, reply: str, label: str) -> dict[str, float]:
    """Return the inputs of an exchange to which its `label` certainly applies, each with its durability."""
    user_inputs = [passage.text for passage in passages.split_user_passages(user_text)]
    marked, unmarked = (
        [passages.format_reply_input(user_text, sentence.text) for sentence in select_sentences(reply)]
        for select_sentences in (passages.select_promise_sentences, passages.select_intention_sentences)
    )
    exchange_inputs = list(filter(None, [passages.format_exchange_input(user_text, reply)]))
    if label == "0":
        return dict.fromkeys([*user_inputs, *marked, *unmarked, *exchange_inputs], 0.0)
    if label == "2":
        return dict.fromkeys(user_inputs, 0.0) | dict.fromkeys([*(marked or unmarked[-1:]), *exchange_inputs], 1.0)
    # Label 1 does not say which passage is durable, or whether only the promise is.
    is_user_durable = user_inputs and (not marked or passages.has_durability_cue(user_text))
    return dict.fromkeys([*([" ".join(user_inputs)] if is_user_durable else []), *marked, *exchange_inputs], 1.0)


def _list_real_inputs(passage: RealPassage) -> list[str]:
    if passage.role == "reply":
        return [passages.format_reply_input(passage.user_text, passage.text)]
    # Another passage of a longer message can be durable although this one is not.
    is_whole = passage.label == 1 or passage.text == passage.user_text
    exchange_input = passages.format_exchange_input(passage.user_text, passage.short_reply) if is_whole else None
    return [passage.text, exchange_input] if exchange_input else [passage.text]


def _build_durability_example(tokenizer: Tokenizer, text: str, label: float, group: str, *, is_real: bool) -> Example:
    return Example("durability", (text,), tuple(tokenizer.encode_text(text)), (1 - label, label), group, is_real)


def _build_relation_examples(
    tokenizer: Tokenizer, pair: tuple[str, str], relation: str, group: str, *, is_real: bool
) -> list[Example]:
    return [
        _build_pair_example(tokenizer, texts, target, group, is_real=is_real)
        for texts, target in zip((pair, (pair[1], pair[0])), _DIRECTED_TARGETS[relation], strict=True)
    ]


def _build_pair_example(
    tokenizer: Tokenizer, texts: tuple[str, str], target: Target, group: str, *, is_real: bool = False
) -> Example:
    return Example("relation", texts, tuple(tokenizer.encode_pair(*texts)), target, group, is_real)
