"""Choose the examples of each epoch. Easy examples are subsampled, because they cost as much as hard ones."""

import dataclasses
import itertools
import random
import zlib
from collections.abc import Iterator, Sequence

from threadkeeper.inference.passages import has_durability_cue
from training.examples import Example

_PLAIN_NEGATIVE_RATE = 0.4
_PLAIN_NEGATIVE_WEIGHT = 1.5


def generate_initial_epochs(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Yield epochs with real durable passages twice, and a sample of the real ordinary passages that have no cue."""
    generator = random.Random(0)
    for epoch_index in itertools.count():
        epoch = []
        for example in examples:
            if example.task == "relation" or not example.is_real:
                epoch += [example] * _has_direction(example, epoch_index)
            elif not example.is_negative or has_durability_cue(example.texts[0]):
                epoch += [example] * (2 if example.target[1] == 1 else 1)
            elif generator.random() < _PLAIN_NEGATIVE_RATE:
                epoch.append(dataclasses.replace(example, weight=_PLAIN_NEGATIVE_WEIGHT))
        generator.shuffle(epoch)
        yield epoch


def _has_direction(example: Example, epoch_index: int) -> bool:
    """Select one direction of each pair, which alternates with `epoch_index`."""
    ordered = tuple(sorted(example.texts))
    parity = (zlib.crc32("".join(ordered).encode()) + epoch_index) % 2
    return example.task == "durability" or (example.texts == ordered) == bool(parity)
