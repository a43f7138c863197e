"""Choose the examples of each epoch. Easy examples are subsampled, because they cost as much as hard ones."""

import random
from collections.abc import Iterator, Sequence

from threadkeeper.inference.passages import has_durability_cue
from training.examples import Errors, Example

_EASY_RATE = 0.2
_UNSEEN_DIRECTION_RATE = 0.65
_PLAIN_NEGATIVE_RATE = 0.5


def generate_epochs(examples: Sequence[Example], errors: Errors) -> Iterator[list[Example]]:
    """Yield epochs without end. Each one is drawn by the values that `errors` has at its start."""
    # With one seed, a resumed run would skip the examples that the interrupted one skipped.
    generator = random.Random(len(errors))
    while True:
        epoch = [item for item in examples for _ in range(int(_get_rate(item, errors) + generator.random()))]
        generator.shuffle(epoch)
        yield epoch


def _get_rate(example: Example, errors: Errors) -> float:
    """Return the expected number of draws in an epoch. A pair of statements has a rate for each direction."""
    error = errors.get(example.texts, errors.get(example.texts[::-1]))
    if example.is_reversible:
        return _UNSEEN_DIRECTION_RATE if error is None else _EASY_RATE / 2 + 0.6 * error
    if example.is_real and example.target[1] == 1:  # Real durable passages are scarce.
        return 2.0 if error is None else 0.7 + error
    if error is None:
        is_plain = example.is_real and example.is_negative and not has_durability_cue(example.texts[0])
        return _PLAIN_NEGATIVE_RATE if is_plain else 1.0
    return min(1.0, _EASY_RATE + 1.2 * error)
