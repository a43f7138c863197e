"""Choose the examples of each epoch. Easy examples are subsampled, because they cost as much as hard ones."""

import dataclasses
import itertools
import random
import zlib
from collections.abc import Iterator, Sequence

from threadkeeper.inference.passages import has_durability_cue
from training.examples import Errors, Example

_PLAIN_NEGATIVE_RATE = 0.4
_PLAIN_NEGATIVE_WEIGHT = 1.5


def generate_initial_epochs(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Yield epochs with real durable passages twice, and a sample of the real ordinary passages that have no cue."""
    generator = random.Random(0)
    for epoch_index in itertools.count():
        epoch = []
        for example in examples:
            if example.task == "relation" or not example.is_real:
                epoch += [example] * has_direction(example, epoch_index)
            elif not _is_plain_negative(example):
                epoch += [example] * (2 if example.target[1] == 1 else 1)
            elif generator.random() < _PLAIN_NEGATIVE_RATE:
                epoch.append(dataclasses.replace(example, weight=_PLAIN_NEGATIVE_WEIGHT))
        generator.shuffle(epoch)
        yield epoch


def generate_refinement_epochs(
    initial_examples: Sequence[Example],
    added_examples: Sequence[Example],
    errors: Errors,
    base_rate: float,
    hard_rate: float,
) -> Iterator[list[Example]]:
    """Yield epochs of `added_examples`, and of the `initial_examples` that are hard or absent in `errors`.

    Each initial passage or pair also has the chance `base_rate` of being drawn, however easy it was.
    `hard_rate` multiplies the chances that depend on `errors`.
    """
    # With one seed for all stages, each would skip the examples that the previous one skipped.
    generator = random.Random(len(errors))
    # An added example replaces an initial one with the same texts, so that it can correct a label.
    rates = {
        example.texts: (example, hard_rate * _get_initial_rate(example, errors) + base_rate / len(example.texts))
        for example in initial_examples
    }
    rates |= {example.texts: (example, _get_added_rate(example)) for example in added_examples}
    while True:
        epoch = [example for example, rate in rates.values() for _ in range(int(rate + generator.random()))]
        generator.shuffle(epoch)
        yield epoch


def has_direction(example: Example, epoch_index: int) -> bool:
    """Select one direction of each pair, which alternates with `epoch_index`."""
    ordered = tuple(sorted(example.texts))
    parity = (zlib.crc32("".join(ordered).encode()) + epoch_index) % 2
    return example.task == "durability" or example.is_query or (example.texts == ordered) == bool(parity)


def _get_initial_rate(example: Example, errors: Errors) -> float:
    """Return the expected number of draws in an epoch. A pair has a rate for each direction."""
    error = errors.get(example.texts, errors.get(example.texts[::-1]))
    if example.task == "relation":
        # A real pair has twice the tokens of a written one.
        return (0.3 if example.is_real else 0.5) if error is None else 0.6 * error
    if example.is_real and example.target[1] == 1:
        return 2.0 if error is None else min(2.0, 1 + 2 * error)
    if error is None:
        return 0.25 if _is_plain_negative(example) else 1.0
    return min(1.0, 1.5 * error)


def _get_added_rate(example: Example) -> float:
    if example.task == "relation":
        return has_direction(example, 0)
    if example.is_real and example.target[1] == 1:
        return 2.0
    return 0.6 if _is_plain_negative(example) else 1.0


def _is_plain_negative(example: Example) -> bool:
    return example.is_real and example.is_negative and not has_durability_cue(example.texts[0])
